/* Takes a block from a heap, and turns to the collector when there is no room. */
#pragma once

#include "heap/heap.h"

/* Sets errno on failure. */
void *allocate_with_collector(struct local_heap *heap, struct request request);

INLINE void *allocate_from(struct local_heap *heap, struct request request)
{
    void *block = heap_allocate(heap, request, WITHIN_BUDGET);
    return likely(block) ? block : allocate_with_collector(heap, request);
}

/* Collects once in every options.torture calls that a thread makes. */
void count_for_torture(void);
