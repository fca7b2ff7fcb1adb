/* One thread's share of a mark: a stack of ranges still to scan, and the loop that scans them. */
#pragma once

#include "heap/os/memory.h"
#include "heap/span.h"

/* Both fields are multiples of 16. */
struct work {
    uintptr_t start;
    size_t bytes;
};

struct marker {
    _Alignas(64) struct area stack;
    size_t bottom; /* entries below it were given away */
    size_t top;
    size_t marked_bytes;
    size_t absent_bytes; /* of those, in pages that do not exist */
    /* The stack could not grow and work was dropped: some marked blocks are unscanned. */
    bool overflowed;
    /* Set whenever a scanned word points into a span whose age is below `young_age`. */
    bool saw_young;
    uint8_t young_age;
};

enum vector_width { VECTORS_SSE2, VECTORS_AVX2, VECTORS_AVX512 };

enum vector_width marker_widest_vectors(void);
void marker_use_vectors(enum vector_width width);

/* Empties the marker. False when there is no memory for even a small stack. */
bool marker_reset(struct marker *marker);
void marker_rest(struct marker *marker);

/* Marks what these bytes point to, and queues it. They are aligned to 16 at both ends. No other
 * marker may be at work. */
void marker_scan(struct marker *marker, const void *bytes, size_t count);
void marker_mark_block(struct marker *marker, struct block block);
void marker_push(struct marker *marker, struct work work);

/* Scans about this much of what is queued. `shared` says that other markers are at work. */
void marker_step(struct marker *marker, size_t bytes, bool shared);

INLINE size_t marker_depth(const struct marker *marker)
{
    return marker->top - marker->bottom;
}

INLINE struct work *marker_entries(const struct marker *marker)
{
    return (struct work *)marker->stack.bytes;
}
