#include "heap/settings.h"

struct heap_settings heap_settings = {.max_bytes = SIZE_MAX, .budget_bytes = SIZE_MAX};
struct heap_usage heap_usage = {.sparse_clock = 1};

void heap_usage_grow(size_t bytes)
{
    size_t now = add_relaxed(&heap_usage.bytes, bytes);
    if (now > load_relaxed(&heap_usage.peak_bytes))
        store_relaxed(&heap_usage.peak_bytes, now);
    if (now < load_relaxed(&heap_usage.lowest_bytes))
        store_relaxed(&heap_usage.lowest_bytes, now);
}

size_t heap_demand(size_t bytes)
{
    size_t large = load_relaxed(&heap_usage.large_bytes) + (bytes >= HUGE_BLOCK_BYTES ? bytes : 0);
    /* More active spans than one thread can have means many threads, which touch little of each. */
    size_t untouched = size_minus(load_relaxed(&heap_usage.active_bytes), 8 * MIB) / 8 * 7;
    return size_minus(load_relaxed(&heap_usage.bytes) + bytes,
                      untouched + size_min(large, load_relaxed(&heap_usage.excused_bytes)));
}

bool heap_within_budget(size_t bytes)
{
    return heap_demand(bytes) <= load_relaxed(&heap_settings.budget_bytes) ||
           load_relaxed(&heap_usage.offered) + bytes < load_relaxed(&heap_settings.budget_offered);
}

bool heap_may_grow(size_t bytes, enum allowance allowance)
{
    if (bytes && load_relaxed(&heap_usage.bytes) + bytes > heap_settings.max_bytes)
        return false;
    return allowance == WITHIN_MAXIMUM || heap_within_budget(bytes);
}
