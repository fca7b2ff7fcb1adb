#include "preload/api/noted.h"

#include "preload/api/sampler.h"
#include "preload/sites/sites.h"

INLINE void note_block(struct block block, uint32_t site, size_t bytes)
{
    sites_note(block, site, bytes);
    if (options.mode == MODE_ASSESS)
        ledger_open(account_of(local_heap), block, site);
}

static void *note(void *pointer, uint32_t site, size_t bytes)
{
    struct block block;
    if (pointer && block_find((uintptr_t)pointer, &block))
        note_block(block, site, bytes);
    return pointer;
}

NOINLINE void *allocate_sample(struct local_heap *heap, struct request request, uintptr_t caller)
{
    heap->went_deep = true;
    uint32_t site = sites_capture(caller);
    struct local_heap *noted = sampler_borrow_heap();
    if (!noted)
        return allocate_from(heap, request);
    void *block = note(allocate_from(noted, request), site, request.bytes);
    sampler_return_heap(block);
    return block;
}

static NOINLINE void *allocate_hunted_slowly(struct request request)
{
    return allocate_from(local_heap, request);
}

static NOINLINE void *allocate_hunted(size_t bytes, size_t alignment, uintptr_t caller)
{
    uint32_t site = sites_capture(caller);
    struct bin *bin =
        !alignment && bytes < NARROW_REQUEST_LIMIT ? local_heap_bin(local_heap, bytes) : NULL;
    if (likely(bin && (*bin->free || local_heap_advance(local_heap, bin)))) {
        struct block next = bin_next_block(bin);
        void *pointer = local_heap_clears_ahead(next.span->size_class) ? bin_take(bin, *bin->free)
                                                                       : bin_take_cleared(bin);
        note_block(next, site, bytes);
        return pointer;
    }
    void *block = allocate_hunted_slowly(
        (struct request){.bytes = bytes, .alignment = alignment, .zero = true});
    sites_wipe_stack(WIPE_DEEP);
    return note(block, site, bytes);
}

NOINLINE void *allocate_tracelessly(size_t bytes, size_t alignment, uintptr_t caller)
{
    void *block = allocate_hunted(bytes, alignment, caller);
    sites_wipe_stack(WIPE_SHALLOW);
    return only_register_left(block);
}
