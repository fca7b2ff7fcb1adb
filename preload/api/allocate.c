#include "preload/api/allocate.h"

#include "preload/api/lsan.h"
#include "preload/api/noted.h"
#include "preload/api/room.h"
#include "preload/api/sampler.h"
#include "preload/options/options.h"
#include "preload/sites/sites.h"
#include "preload/threads.h"

#include <errno.h>

/* Every allocation has to be seen. */
static bool no_fast_path;

void allocate_start(void)
{
    no_fast_path = options.mode != MODE_RUN || options.torture;
}

static NOINLINE void *allocate_anyhow(struct request request, uintptr_t caller)
{
    struct local_heap *heap = local_heap;
    if (unlikely(heap == &local_heap_none) && !(heap = threads_attach_heap())) {
        errno = ENOMEM;
        return NULL;
    }
    if (heap->noted)
        return allocate_noted(request.bytes, request.alignment, caller);
    if (unlikely(options.torture))
        count_for_torture();
    bool watched = heap->offered + request.bytes >= heap->sample_at;
    heap->plain_limit = no_fast_path || watched ? 0 : NARROW_REQUEST_LIMIT;
    heap->fast_limit = no_fast_path || watched ? 0 : heap_fast_limit();
    if (unlikely(watched) && sampler_wants(heap, request))
        return allocate_sample(heap, request, caller);
    return allocate_from(heap, request);
}

/* The deeper paths are seldom taken, so addresses in their dead frames would stay there as roots.
 * A single one into a queue would keep every node that was ever added after it. */
void *allocate_request(struct request request, uintptr_t caller)
{
    void *block = allocate_anyhow(request, caller);
    if (unlikely(lsan_disabled)) {
        lsan_exempt_new(block);
        local_heap->went_deep = true;
    }
    if (unlikely(local_heap->went_deep)) {
        local_heap->went_deep = false;
        sites_wipe_stack(WIPE_DEEP);
    }
    return block;
}

NOINLINE void *allocate_plain(size_t bytes, uintptr_t caller)
{
    struct local_heap *heap = local_heap;
    if (bytes < heap->plain_limit && heap->offered < heap->sample_at) {
        struct bin *bin = local_heap_bin(heap, bytes);
        if (*bin->free || local_heap_advance(heap, bin))
            return bytes < heap->fast_limit ? bin_take(bin, *bin->free) : bin_take_cleared(bin);
    }
    if (local_heap->noted && likely(!lsan_disabled))
        return allocate_noted(bytes, 0, caller);
    return allocate_request((struct request){.bytes = bytes}, caller);
}
