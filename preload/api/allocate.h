/* What the exported allocation functions share once a fast path has said no. `caller` is the
 * return address of the exported function. */
#pragma once

#include "heap/heap.h"

void allocate_start(void);

/* Collects if need be. Sets errno only on failure. */
void *allocate_request(struct request request, uintptr_t caller);
void *allocate_plain(size_t bytes, uintptr_t caller);

/* `request` gives the new size, and what a block must be like if it has to move. */
void *allocate_resized(void *pointer, struct request request, uintptr_t caller);
bool allocate_resize_in_place(void *pointer, size_t bytes, uintptr_t caller);
size_t allocate_usable_size(void *pointer, uintptr_t caller);
size_t allocate_usable_size_for(struct request request);

void release_slowly(void *pointer, uintptr_t caller);

INLINE void *allocate(size_t bytes, uintptr_t caller)
{
    void *block = local_heap_take_fast(bytes);
    return likely(block) ? block : allocate_plain(bytes, caller);
}

/* Whether free() leaves our blocks to the collector, and has no note or declaration to clear. */
extern bool release_is_ignored;

/* Comes before each declaration that a free ends. */
INLINE void release_heed_declarations(void)
{
    if (unlikely(load_relaxed(&release_is_ignored)))
        store_relaxed(&release_is_ignored, false);
}

INLINE bool release_fast(void *pointer)
{
    size_t offset = (uintptr_t)pointer - heap_range.start;
    return likely(offset < heap_range.bytes) &&
           (likely(local_heap_free_fast(pointer)) ||
            (release_is_ignored && heap_ignores_silently(pointer)));
}

/* A macro, so that the fast path does not load the caller. */
#define release_from(pointer, caller) \
    (release_fast(pointer) ? (void)0 : release_slowly(pointer, caller))
#define release(pointer) release_from(pointer, CALLER)
