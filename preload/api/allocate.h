/* What the exported allocation functions share once a fast path has said no. `caller` is the
 * return address of the exported function. */
#pragma once

#include "heap/heap.h"

void allocate_start(void);

/* Collects if need be. Sets errno only on failure. */
void *allocate_request(struct request request, uintptr_t caller);
void *allocate_plain(size_t bytes, uintptr_t caller);

INLINE void *allocate(size_t bytes, uintptr_t caller)
{
    void *block = local_heap_take_fast(bytes);
    return likely(block) ? block : allocate_plain(bytes, caller);
}
