#include "cli/reports/compare.h"

/* A site of either report, so that one sort brings the matching ones together. */
struct entry {
    struct site *site;
    bool earlier;
};

typedef LIST(struct entry) entry_list;

static entry_list gather(const struct report *now, const struct report *before,
                         int (*compare)(const void *, const void *))
{
    entry_list entries = {0};
    FOR_EACH_ITEM(site, before->sites)
        LIST_ADD(entries, (struct entry){site, true});
    FOR_EACH_ITEM(site, now->sites)
        LIST_ADD(entries, (struct entry){site, false});
    LIST_SORT(entries, compare);
    return entries;
}

static size_t group_length(entry_list entries, size_t first,
                           int (*compare)(const void *, const void *))
{
    size_t end = first + 1;
    while (end < entries.count && compare(&entries.items[first], &entries.items[end]) == 0)
        end++;
    return end - first;
}

static int compare_code(const struct frame *a, const struct frame *b)
{
    if (a == b)
        return 0;
    if (a->function || b->function)
        return compare_strings(a->function, b->function);
    return compare_strings(a->module ? basename(a->module) : NULL,
                           b->module ? basename(b->module) : NULL)
               ?: COMPARE(a->offset, b->offset);
}

static enum site_kind kind_for_baseline(const struct site *site)
{
    return site->kind == SITE_INDIRECT ? SITE_DIRECT : site->kind;
}

static int compare_functions(const void *left, const void *right)
{
    const struct site *a = ((const struct entry *)left)->site;
    const struct site *b = ((const struct entry *)right)->site;
    int order = COMPARE(kind_for_baseline(a), kind_for_baseline(b));
    for (size_t at = 0; !order && at < a->stack.count && at < b->stack.count; at++)
        order = compare_code(a->stack.items[at], b->stack.items[at]);
    return order ?: COMPARE(a->stack.count, b->stack.count);
}

static void forgive(struct report *report, struct site *site, struct amount *allowance)
{
    struct amount known = site->amount;
    if (known.bytes > allowance->bytes) {
        known.bytes = allowance->bytes;
        known.blocks = allowance->blocks < known.blocks ? allowance->blocks : known.blocks - 1;
        known.blocks = known.blocks < 0 ? 0 : known.blocks;
    }
    amount_subtract(allowance, known);
    amount_subtract(&site->amount, known);
    amount_add(&report->in_baseline, known);
}

void report_subtract_baseline(struct report *report, const struct report *baseline)
{
    entry_list entries = gather(report, baseline, compare_functions);
    for (size_t first = 0, length; first < entries.count; first += length) {
        length = group_length(entries, first, compare_functions);
        struct entry *group = entries.items + first;
        struct amount allowance = {0};
        bool known = false;
        for (size_t at = 0; at < length; at++)
            if (group[at].earlier && group[at].site->kind != SITE_REACHABLE) {
                amount_add(&allowance, group[at].site->amount);
                known = true;
            }
        for (size_t at = 0; at < length && known; at++)
            if (!group[at].earlier)
                forgive(report, group[at].site, &allowance);
    }
    free(entries.items);
}

static int compare_stacks(const void *left, const void *right)
{
    return stack_compare(((const struct entry *)left)->site->stack,
                         ((const struct entry *)right)->site->stack);
}

static struct site growth_of(const struct entry *group, size_t length)
{
    struct amount change[SITE_KIND_COUNT] = {0};
    struct amount total = {0};
    for (const struct entry *entry = group; entry < group + length; entry++) {
        void (*apply)(struct amount *, struct amount) =
            entry->earlier ? amount_subtract : amount_add;
        apply(&change[entry->site->kind], entry->site->amount);
        apply(&total, entry->site->amount);
    }
    const struct site *most = NULL;
    for (const struct entry *entry = group; entry < group + length; entry++)
        if (!entry->earlier &&
            (!most || change[entry->site->kind].bytes > change[most->kind].bytes))
            most = entry->site;
    struct site grown = most ? *most : (struct site){0};
    grown.amount = total;
    return grown;
}

struct report report_growth(const struct report *now, const struct report *before)
{
    struct report growth = {.processes = now->processes};
    entry_list entries = gather(now, before, compare_stacks);
    for (size_t first = 0, length; first < entries.count; first += length) {
        length = group_length(entries, first, compare_stacks);
        struct site grown = growth_of(entries.items + first, length);
        if (grown.amount.bytes > 0)
            LIST_ADD(growth.sites, grown);
    }
    free(entries.items);
    report_merge_sites(&growth);
    return growth;
}
