#include "cli/symbols/intervals.h"

/* Symbols may nest, as a label does within a function. */
enum { NESTING_LIMIT = 8 };

static int compare_intervals(const void *left, const void *right)
{
    const struct interval *a = left;
    const struct interval *b = right;
    return COMPARE(a->range.start, b->range.start)
               ?: COMPARE(b->rank, a->rank) ?: compare_strings(b->name, a->name);
}

void intervals_finish(struct intervals *intervals)
{
    LIST_SORT(*intervals, compare_intervals);
    intervals->ready = true;
}

struct interval *intervals_find(const struct intervals *intervals, uint64_t address)
{
    size_t low = 0;
    for (size_t high = intervals->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (intervals->items[middle].range.start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t at = low; at > size_minus(low, NESTING_LIMIT); at--)
        if (range_has(intervals->items[at - 1].range, address))
            return &intervals->items[at - 1];
    return NULL;
}
