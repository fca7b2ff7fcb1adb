/* What probes find out about a program, and the passes that do so. Each pass runs with the world
 * stopped, after a full mark. */
#pragma once

#include "scan/assess/ledger.h"
#include "scan/copy/refusal.h"
#include "scan/leaks/findings.h"
#include "scan/world.h"

/* Freed blocks of one site that one chain of stale pointers keeps alive. */
struct retainer {
    struct amount amount;
    uint32_t site;
    struct chain chain;
};

extern struct study {
    uint64_t began;
    uint32_t probes;
    const char *failure; /* of the last probe that failed */
    size_t unconfirmed_bytes;
    struct histogram pauses; /* of collections */

    /* Each is the most that was seen. */
    size_t retained_bytes;
    size_t mapped_pool_bytes;
    size_t allocated_pool_bytes;
    size_t projected_heap_bytes;
    size_t projected_memory_bytes;

    /* Of retained blocks, what a run without assessment would have freed after all. */
    size_t overdue_bytes;
    bool retention_was_cut;
    const struct retainer *retainers; /* from the trace that found most */
    size_t retainer_count;
    size_t traced_retained_bytes;

    /* Sums over the passes. */
    size_t survivor_bytes[REFUSAL_COUNT];
    size_t garbage_bytes;
    size_t cyclic_bytes;
} study;

/* Returns the bytes asked for of the blocks that are freed and marked. If they threaten to exhaust
 * memory, it reclaims them. */
size_t retention_measure(void);

/* Finds what holds those blocks, and which large blocks are pools. */
void retention_trace(const struct stopped_world *world);

/* Weighs the pointers to held blocks that have come back. */
void reappearance_study(const struct stopped_world *world);

/* Which live blocks a moving collector could move. */
void mobility_study(const struct stopped_world *world);

/* How much of the new garbage reference counting would miss. */
void cycles_study(void);

/* Projects the memory that the process would take without assessment. Unless `forced`, it looks
 * only if the heap has grown. Needs no mark. */
void footprint_study(bool forced);

/* Held garbage makes each collection dearer, so they come this much later. */
INLINE size_t study_extra_headroom(void)
{
    return load_relaxed(&heap_usage.held_bytes) / 32;
}
