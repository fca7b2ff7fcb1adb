/* What the free() family shares. `caller` is the return address of the exported function. */
#pragma once

#include "heap/heap.h"

void release_start(void);

void release_slowly(void *pointer, uintptr_t caller);

/* With copy-check, aborts if the pointer is a relocated block's old address. */
void refuse_if_relocated(const void *pointer);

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
