/* Lazy sweeping. After a mark, each span is swept once: by its owner before it allocates from it,
 * or by whichever thread calls sweep_some() first. Dead slots go to `returned`, so sweeping never
 * writes what the owner's lock-free paths write. */
#pragma once

#include "heap/span.h"

/* Where free is ignored, stale pointers may keep this much alive that the program has freed.
 * Beyond it, a correct program would need far more memory than it does on glibc. */
#define STALE_LIMIT_BYTES (64 * MIB)

enum sweep_kind {
    SWEEP_YOUNG, /* after a minor mark: survivors age by one */
    SWEEP_ALL,   /* after any other: all survivors become old */
};

/* Ends a mark, with the world stopped and the heap locked. Sweeps only the active spans. */
void sweep_begin(enum sweep_kind kind);

/* After a mark that was given up: a pass that only releases what emptied while spans were frozen.
 */
void sweep_begin_review(void);

/* Sweeps about this many bytes of spans, and tells whether the sweep is complete. The caller holds
 * the collector's lock and none of the heap's. */
bool sweep_some(size_t bytes);

/* The caller holds the span's lock, and reviews the span afterwards. */
void sweep_span(struct span *span);

/* Makes dead slots free. The caller holds the span's lock. */
void sweep_reclaim(struct span *span, size_t word, uint64_t slots);

/* Sets dead slots aside, so that no sweep takes them, and undoes that. The second returns those
 * that were held. The caller holds the span's lock. */
void sweep_hold(struct span *span, size_t word, uint64_t slots);
uint64_t sweep_let_go(struct span *span, size_t word, uint64_t slots);

/* Takes the lock of a span that other threads may be releasing. NULL if it is unused. */
struct lock *span_lock(struct span *span);

/* Releases a locked span if it is empty, and otherwise files it by its room. */
void span_review(struct span *span);
