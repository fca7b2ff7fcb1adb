#include "cli/reports/model.h"

#include <fnmatch.h>
#include <search.h>

static void *interned_frames;
static size_t interned_count;

static int compare_frames(const void *left, const void *right)
{
    const struct frame *a = left;
    const struct frame *b = right;
    int order = COMPARE(a->offset, b->offset);
    order = order ?: COMPARE(a->line, b->line);
    order = order ?: COMPARE(a->inlined, b->inlined);
    order = order ?: compare_strings(a->module, b->module);
    order = order ?: compare_strings(a->build_id, b->build_id);
    order = order ?: compare_strings(a->file, b->file);
    order = order ?: compare_strings(a->symbol, b->symbol);
    return order ?: compare_strings(a->function, b->function);
}

static const char *copy_of(const char *text)
{
    return text ? must_have(strdup(text)) : NULL;
}

const struct frame *frame_intern(struct frame frame)
{
    struct frame **slot = must_have(tsearch(&frame, &interned_frames, compare_frames));
    if (*slot == &frame) {
        *slot = NEW(struct frame, 1);
        **slot = (struct frame){
            copy_of(frame.function),
            copy_of(frame.symbol),
            copy_of(frame.file),
            copy_of(frame.module),
            copy_of(frame.build_id),
            frame.offset,
            frame.line,
            frame.inlined,
            interned_count++,
        };
    }
    return *slot;
}

size_t frame_count(void)
{
    return interned_count;
}

int stack_compare(struct stack a, struct stack b)
{
    for (size_t at = 0; at < a.count && at < b.count; at++)
        if (a.items[at] != b.items[at])
            return COMPARE(a.items[at]->number, b.items[at]->number);
    return COMPARE(a.count, b.count);
}

/* Only an edited file has amounts that could overflow. */
static int64_t add_saturating(int64_t a, int64_t b)
{
    int64_t sum = 0;
    return __builtin_add_overflow(a, b, &sum) ? (b > 0 ? INT64_MAX : -INT64_MAX) : sum;
}

void amount_add(struct amount *sum, struct amount more)
{
    sum->bytes = add_saturating(sum->bytes, more.bytes);
    sum->blocks = add_saturating(sum->blocks, more.blocks);
}

void amount_subtract(struct amount *sum, struct amount less)
{
    amount_add(sum, (struct amount){-less.bytes, -less.blocks});
}

bool process_event_is(const struct process *process, const char *event)
{
    return compare_strings(json_string_value(json_object_get(process->facts, "event")), event) == 0;
}

struct amount report_total(const struct report *report, enum site_kind kind)
{
    struct amount total = {0};
    /* Only snapshots list reachable sites. */
    if (kind == SITE_REACHABLE) {
        FOR_EACH_ITEM(process, report->processes)
            amount_add(&total, process->reachable);
        return total;
    }
    site_list sites = kind < SITE_FIRST_ASSESSED ? report->sites : report->findings;
    FOR_EACH_ITEM(site, sites)
        if (site->kind == kind)
            amount_add(&total, site->amount);
    return total;
}

struct amount report_leaked(const struct report *report)
{
    struct amount leaked = report_total(report, SITE_DIRECT);
    amount_add(&leaked, report_total(report, SITE_INDIRECT));
    return leaked;
}

size_t report_checked_count(const struct report *report)
{
    size_t count = 0;
    FOR_EACH_ITEM(process, report->processes)
        count += !process->unchecked_reason;
    return count;
}

static int compare_identity(const void *left, const void *right)
{
    const struct site *a = left;
    const struct site *b = right;
    return COMPARE(a->kind, b->kind)
               ?: stack_compare(a->stack, b->stack) ?: compare_strings(a->program, b->program) ?: compare_strings(a->evidence, b->evidence);
}

static int compare_size(const void *left, const void *right)
{
    const struct site *a = left;
    const struct site *b = right;
    return COMPARE(b->amount.bytes, a->amount.bytes) ?: compare_identity(a, b);
}

static void join(struct site *site, const struct site *other)
{
    if (other->amount.bytes > site->amount.bytes)
        site->chain = other->chain;
    if (!site->revealed_by.count)
        site->revealed_by = other->revealed_by;
    amount_add(&site->amount, other->amount);
    if (site->pid != other->pid)
        site->pid = 0;
    if (stack_compare(site->lost_with, other->lost_with) != 0)
        site->lost_with = (struct stack){0};
}

static void merge(site_list *sites)
{
    LIST_SORT(*sites, compare_identity);
    struct site *merged = sites->items;
    size_t count = 0;
    FOR_EACH_ITEM(site, *sites) {
        if (!site->amount.bytes && !site->amount.blocks)
            continue;
        if (count && compare_identity(&merged[count - 1], site) == 0)
            join(&merged[count - 1], site);
        else
            merged[count++] = *site;
    }
    sites->count = count;
    LIST_SORT(*sites, compare_size);
}

void report_merge_sites(struct report *report)
{
    merge(&report->sites);
    merge(&report->findings);
}

struct report report_select(const struct report *report, int64_t pid, bool others)
{
    struct report part = {0};
    FOR_EACH_ITEM(process, report->processes)
        if ((process->pid != pid) == others)
            LIST_ADD(part.processes, *process);
    FOR_EACH_ITEM(site, report->sites)
        if ((site->pid != pid) == others)
            LIST_ADD(part.sites, *site);
    FOR_EACH_ITEM(site, report->findings)
        if ((site->pid != pid) == others)
            LIST_ADD(part.findings, *site);
    return part;
}

static bool matches_any(const char *program, const char *const *patterns, size_t count)
{
    for (size_t index = 0; index < count; index++)
        if (fnmatch(basename(patterns[index]), program, 0) == 0)
            return true;
    return false;
}

void report_keep_programs(struct report *report, const char *const *patterns, size_t count)
{
    struct report kept = {0};
    FOR_EACH_ITEM(process, report->processes)
        if (matches_any(process->program, patterns, count))
            LIST_ADD(kept.processes, *process);
    FOR_EACH_ITEM(site, report->sites)
        if (matches_any(site->program, patterns, count))
            LIST_ADD(kept.sites, *site);
    FOR_EACH_ITEM(site, report->findings)
        if (matches_any(site->program, patterns, count))
            LIST_ADD(kept.findings, *site);
    *report = kept;
}
