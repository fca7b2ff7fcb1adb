/* The plain data through which upper layers steer the heap and learn its size. */
#pragma once

#include "heap/os/base.h"

#define HUGE_BLOCK_BYTES (4 * MIB)

struct block;
struct span;

extern struct heap_settings {
    bool free_ignored;
    /* Hand out only zeroed blocks, so that stale pointers in them keep nothing alive. */
    bool clear_blocks;
    /* Garbage waits on probation until this much is held. 0 reclaims it at once. */
    size_t probation_bytes;
    size_t max_bytes;
    /* Empty memory worth keeping because it will be filled before the next collection. */
    size_t expected_reuse_bytes;
    bool all_locked; /* by mlockall */
    /* A mark runs beside the program: no span may go or shrink. Changes with the heap locked. */
    bool spans_frozen;
    /* Spans of this age are old. Those of age 0 are young, and those between are survivors. */
    uint8_t tenure_age;
    /* Room for a note on each block of a noted heap, and whom to tell when one is reclaimed. The
     * callback runs on any thread, under the span's lock. */
    size_t note_bytes;
    void (*on_noted_reclaim)(struct block block);
    /* If set, a sweep takes only those dead slots that this returns. It runs likewise. */
    uint64_t (*judge)(struct span *span, size_t word, uint64_t dead);
    /* The budget is spent once heap_usage passes both of these. */
    size_t budget_bytes;
    size_t budget_offered;
} heap_settings;

extern struct heap_usage {
    _Alignas(64) size_t bytes; /* in spans and large blocks */
    size_t peak_bytes;
    size_t lowest_bytes; /* since the layer above last set it */
    size_t large_bytes;
    /* The size of a huge block that went beyond the budget. That much in large blocks does not
     * count against it, so the budget need not rise for a block that may soon be freed. */
    size_t excused_bytes;
    size_t offered;      /* sum of all the room ever opened for allocation */
    size_t active_bytes; /* in the spans that threads are allocating from */
    size_t sparse_bytes; /* in spans that are at least half empty, and not yet compacted */
    _Alignas(64) size_t garbage_bytes; /* sum of what sweeps have found */
    size_t reclaimed_bytes;
    size_t held_bytes;
    size_t stale_bytes;   /* of marked blocks that the present sweep has found disowned */
    size_t overdue_bytes; /* of those, what it has freed after all */
    uint8_t sparse_clock; /* advanced from above, to tell which spans stay sparse */
    uint32_t epoch;       /* marks completed */
} heap_usage;

/* `bytes` may be negative, in two's complement. */
void heap_usage_grow(size_t bytes);

/* How far an allocation may go before it gives up and lets the caller collect. */
enum allowance { WITHIN_BUDGET, WITHIN_MAXIMUM };

/* What counts against the budget if the heap grows by this much. */
size_t heap_demand(size_t bytes);
bool heap_within_budget(size_t bytes);
bool heap_may_grow(size_t bytes, enum allowance allowance);
