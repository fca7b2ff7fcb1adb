/* Allocates blocks that carry a note of their site. */
#pragma once

#include "preload/api/room.h"
#include "preload/assess/watch.h"
#include "preload/options/options.h"

/* In run mode, for a request that the sampler wants. */
void *allocate_sample(struct local_heap *heap, struct request request, uintptr_t caller);

/* Outside run mode every block is noted and cleared, and leaves no trace on the stack. */
void *allocate_tracelessly(size_t bytes, size_t alignment, uintptr_t caller);

INLINE void *allocate_noted(size_t bytes, size_t alignment, uintptr_t caller)
{
    if (options.mode != MODE_ASSESS)
        return allocate_tracelessly(bytes, alignment, caller);
    if (unlikely(options.torture))
        count_for_torture();
    return watch_allocate(allocate_tracelessly, bytes, alignment, caller);
}
