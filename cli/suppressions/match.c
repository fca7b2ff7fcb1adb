#include "cli/suppressions/match.h"

#include <fnmatch.h>

/* Valgrind's stacks start inside its allocator, and ours at the caller. */
static const char *const allocator_names[] = {
    "malloc",
    "calloc",
    "realloc",
    "reallocarray",
    "memalign",
    "posix_memalign",
    "aligned_alloc",
    "valloc",
    "_Znwm",
    "_Znam",
    "_ZnwmRKSt9nothrow_t",
    "_ZnamRKSt9nothrow_t",
    "_ZnwmSt11align_val_t",
    "_ZnamSt11align_val_t",
    "_ZnwmSt11align_val_tRKSt9nothrow_t",
    "_ZnamSt11align_val_tRKSt9nothrow_t",
};

static bool glob_matches(const struct pattern *pattern, const char *text)
{
    if (!text || !pattern->literal)
        return text && fnmatch(pattern->glob, text, 0) == 0;
    return pattern->kind == PATTERN_ANYTHING ? strstr(text, pattern->literal) != NULL
                                             : strcmp(text, pattern->literal) == 0;
}

static bool matches_allocator(const struct pattern *pattern)
{
    if (pattern->kind == PATTERN_MODULE)
        return !pattern->has_number &&
               (strstr(pattern->glob, "vgpreload") || glob_matches(pattern, "/"));
    if (pattern->kind == PATTERN_SOURCE)
        return glob_matches(pattern, "vg_replace_malloc.c");
    for (size_t index = 0; index < COUNT_OF(allocator_names); index++)
        if (glob_matches(pattern, allocator_names[index]))
            return true;
    return false;
}

static bool fits_allocator(struct pattern *pattern)
{
    if (!pattern->fits_allocator)
        pattern->fits_allocator = matches_allocator(pattern) ? 1 : -1;
    return pattern->fits_allocator > 0;
}

static bool is_allocator(const struct frame *frame)
{
    for (size_t index = 0; index < COUNT_OF(allocator_names); index++)
        if (compare_strings(frame->symbol ?: frame->function, allocator_names[index]) == 0)
            return true;
    return false;
}

static bool matches_module(const struct pattern *pattern, const struct frame *frame)
{
    if (pattern->has_number && pattern->number != frame->offset)
        return false;
    if (!frame->module)
        return glob_matches(pattern, "???");
    if (glob_matches(pattern, frame->module) || glob_matches(pattern, basename(frame->module)))
        return true;
    /* Valgrind names the file itself, where the loader names a link to it. */
    static const char *link;
    static char *file;
    if (compare_strings(link, frame->module) != 0) {
        free(file);
        file = realpath(link = frame->module, NULL);
    }
    return glob_matches(pattern, file);
}

static bool matches_function(const struct pattern *pattern, const struct frame *frame)
{
    if (strcmp(pattern->glob, "(below main)") == 0)
        return !frame->function || text_after(frame->function, "__libc_start") ||
               strcmp(frame->function, "_start") == 0;
    return glob_matches(pattern, frame->symbol) || glob_matches(pattern, frame->function ?: "???");
}

static bool matches_frame(const struct pattern *pattern, const struct frame *frame)
{
    if (pattern->kind == PATTERN_FUNCTION)
        return matches_function(pattern, frame);
    if (pattern->kind == PATTERN_SOURCE)
        return frame->file && (!pattern->has_number || pattern->number == frame->line) &&
               (glob_matches(pattern, frame->file) || glob_matches(pattern, basename(frame->file)));
    if (pattern->kind == PATTERN_MODULE || pattern->has_number)
        return matches_module(pattern, frame);
    return glob_matches(pattern, frame->function) || glob_matches(pattern, frame->symbol) ||
           glob_matches(pattern, frame->file) ||
           glob_matches(pattern, frame->module ?: "<unknown module>");
}

/* open[n] says that the patterns so far can stand for the first n frames. An entry may or may not
 * mention the allocator and inlined frames, depending on what Valgrind could see. */
static bool matches_entry(const struct rule *rule, struct stack stack, bool starts_in_allocator,
                          bool *open)
{
    memset(open, false, stack.count + 1);
    open[0] = true;
    size_t end = 1; /* of the part of `open` that may be set */
    FOR_EACH_ITEM(pattern, rule->patterns) {
        bool any = pattern->kind == PATTERN_FRAMES;
        for (size_t at = 0; at < end && at < stack.count; at++)
            if (open[at] && (any || stack.items[at]->inlined || (at == 0 && starts_in_allocator))) {
                open[at + 1] = true;
                end = size_max(end, at + 2);
            }
        if (any)
            continue;
        end = size_min(end + 1, stack.count + 1);
        for (size_t at = end - 1; at > 0; at--)
            any |= open[at] = open[at - 1] && matches_frame(pattern, stack.items[at - 1]);
        any |= open[0] = open[0] && fits_allocator(pattern);
        if (!any)
            return false;
    }
    return true;
}

/* Whether any LeakSanitizer rule matches a frame, by its number: 0 until that is known. */
enum { VERDICT_CLEAR = 1, VERDICT_SUPPRESSED };

static bool suppresses_frame(struct rules *rules, const struct frame *frame, uint8_t *verdicts)
{
    uint8_t *verdict = &verdicts[frame->number];
    if (!*verdict) {
        *verdict = VERDICT_CLEAR;
        FOR_EACH_ITEM(rule, *rules)
            if (rule->patterns.items->kind == PATTERN_ANYTHING &&
                matches_frame(rule->patterns.items, frame)) {
                rule->used = true;
                *verdict = VERDICT_SUPPRESSED;
            }
    }
    return *verdict == VERDICT_SUPPRESSED;
}

static bool suppresses(struct rules *rules, struct stack stack, enum site_kind kind,
                       uint8_t *verdicts)
{
    bool suppressed = false;
    FOR_EACH_ITEM(frame, stack)
        suppressed |= suppresses_frame(rules, *frame, verdicts);
    bool starts_in_allocator = stack.count && is_allocator(stack.items[0]);
    bool *open = NEW(bool, stack.count + 1);
    FOR_EACH_ITEM(rule, *rules)
        if (rule->patterns.items->kind != PATTERN_ANYTHING && (rule->kinds & 1U << kind) &&
            !(suppressed && rule->used) && matches_entry(rule, stack, starts_in_allocator, open))
            suppressed = rule->used = true;
    free(open);
    return suppressed;
}

void rules_apply(struct rules *rules, struct report *report)
{
    if (!rules->count)
        return;
    uint8_t *verdicts = NEW(uint8_t, frame_count());
    FOR_EACH_ITEM(site, report->sites)
        if (suppresses(rules, site->stack, site->kind, verdicts) ||
            (site->lost_with.count && suppresses(rules, site->lost_with, SITE_DIRECT, verdicts))) {
            amount_add(&report->suppressed, site->amount);
            site->amount = (struct amount){0};
        }
    free(verdicts);
}
