/* One thread's share of a mark.
 *
 * A block that is found is only made grey, and its word of 64 slots joins a queue. By the time the
 * word's turn comes, its neighbours have often been found too, so they are scanned together, in
 * address order, and pointers among them are followed without a lookup or an atomic operation. */
#pragma once

#include "scan/mark/work.h"

struct marker {
    _Alignas(64) struct work_list words; /* oldest first */
    struct work_list ranges;             /* newest first, and before any word */
    size_t marked_bytes;
    size_t absent_bytes; /* of those, in pages that do not exist */
    size_t typical_visit_bytes;
    /* A list could not grow and work was dropped: some grey or marked blocks are unscanned. */
    bool overflowed;
    /* Set whenever marker_scan() finds a pointer into a span whose age is below `young_age`. */
    bool saw_young;
    uint8_t young_age;
};

enum vector_width { VECTORS_SSE2, VECTORS_AVX2, VECTORS_AVX512 };

enum vector_width marker_widest_vectors(void);
void marker_use_vectors(enum vector_width width);

/* Empties the marker. False when there is no memory for even short lists. */
bool marker_reset(struct marker *marker);
void marker_rest(struct marker *marker);

/* Makes grey what these bytes point to. They are aligned to 16 at both ends. No other marker may be
 * at work. */
void marker_scan(struct marker *marker, const void *bytes, size_t count);
void marker_mark_block(struct marker *marker, struct block block);

/* `list` is one of the marker's two. */
void marker_push(struct marker *marker, struct work_list *list, union work work);

/* Scans about this much of what is queued. `shared` says that other markers are at work. */
void marker_step(struct marker *marker, size_t bytes, bool shared);

INLINE size_t marker_depth(const struct marker *marker)
{
    return work_count(&marker->words) + work_count(&marker->ranges);
}
