#include "preload/api/allocate.h"

#include "heap/declarations.h"
#include "preload/api/foreign.h"
#include "preload/api/lsan.h"
#include "preload/api/sampler.h"
#include "preload/assess/watch.h"
#include "preload/options/options.h"
#include "preload/signals/ticker.h"
#include "preload/sites/sites.h"
#include "preload/threads.h"
#include "scan/copy/compaction.h"
#include "scan/copy/quarantine.h"
#include "scan/gc.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

bool release_is_ignored;

/* Every allocation has to be seen. */
static bool no_fast_path;

void allocate_start(void)
{
    release_is_ignored = heap_settings.free_ignored && options.mode == MODE_RUN;
    no_fast_path = options.mode != MODE_RUN || options.torture;
}

static void *allocate_again(struct local_heap *heap, struct request request)
{
    heap_trim();
    return heap_allocate(heap, request, WITHIN_MAXIMUM);
}

static NOINLINE void *allocate_with_collector(struct local_heap *heap, struct request request)
{
    size_t growth = heap_growth_for(request);
    gc_make_room(growth);
    ticker_watch();
    void *block = heap_allocate(heap, request, WITHIN_MAXIMUM);
    if (!block && (gc_yield_mappings() || gc_recover(growth)))
        block = allocate_again(heap, request);
    if (!block && gc_clear_soft_references(growth))
        block = allocate_again(heap, request);
    if (!block)
        errno = ENOMEM;
    return block;
}

INLINE void *allocate_from(struct local_heap *heap, struct request request)
{
    void *block = heap_allocate(heap, request, WITHIN_BUDGET);
    return likely(block) ? block : allocate_with_collector(heap, request);
}

INLINE void note_block(struct block block, uint32_t site, size_t bytes)
{
    sites_note(block, site, bytes);
    if (options.mode == MODE_ASSESS)
        ledger_open(account_of(local_heap), block);
}

static void *note(void *pointer, uint32_t site, size_t bytes)
{
    struct block block;
    if (pointer && block_find((uintptr_t)pointer, &block))
        note_block(block, site, bytes);
    return pointer;
}

static void count_for_torture(void)
{
    static THREAD_LOCAL uint64_t count;
    if (++count >= options.torture) {
        count = 0;
        local_heap->went_deep = true;
        gc_torture();
    }
}

static NOINLINE void *allocate_sample(struct local_heap *heap, struct request request,
                                      uintptr_t caller)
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

/* Outside run mode every block is noted and cleared, and leaves no trace on the stack. */
static NOINLINE void *allocate_tracelessly(size_t bytes, size_t alignment, uintptr_t caller)
{
    void *block = allocate_hunted(bytes, alignment, caller);
    sites_wipe_stack(WIPE_SHALLOW);
    return only_register_left(block);
}

INLINE void *allocate_noted(size_t bytes, size_t alignment, uintptr_t caller)
{
    if (options.mode != MODE_ASSESS)
        return allocate_tracelessly(bytes, alignment, caller);
    if (unlikely(options.torture))
        count_for_torture();
    return watch_allocate(allocate_tracelessly, bytes, alignment, caller);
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

static void refuse_if_relocated(const void *pointer)
{
    if (unlikely(options.copy_check) && quarantine_explain((uintptr_t)pointer))
        abort();
}

/* Where free is ignored, it still ends what was declared about the block. */
static void end_declarations(void *pointer)
{
    struct block block;
    if (heap_has((uintptr_t)pointer) && block_find((uintptr_t)pointer, &block) &&
        block_start(block) == (uintptr_t)pointer && block_has_declarations(block))
        declarations_end(block, true);
}

NOINLINE void release_slowly(void *pointer, uintptr_t caller)
{
    if (unlikely(load_relaxed(&declarations.last_record)) && heap_settings.free_ignored)
        end_declarations(pointer);
    if (!heap_has((uintptr_t)pointer)) {
        if (pointer)
            foreign_free(pointer);
    } else if (heap_settings.free_ignored && options.mode == MODE_RUN) {
        heap_disown(pointer);
    } else if (options.mode == MODE_ASSESS) {
        watch_free(pointer, caller);
    } else if (heap_settings.free_ignored) {
        sites_forget(heap_claim(pointer, "free"));
    } else {
        refuse_if_relocated(pointer);
        heap_free(pointer);
        if (unlikely(load_relaxed(&heap_usage.sparse_bytes) >= COMPACTION_LEAST_BYTES))
            ticker_watch();
    }
}

static size_t usable_size(struct block block)
{
    return options.mode == MODE_LEAKS ? note_requested(block) : heap_usable_bytes(block);
}

INLINE struct block claim(void *pointer, const char *verb, uintptr_t caller)
{
    if (unlikely(options.mode == MODE_ASSESS))
        watch_use(pointer, caller);
    return heap_claim(pointer, verb);
}

size_t allocate_usable_size(void *pointer, uintptr_t caller)
{
    if (heap_has((uintptr_t)pointer))
        return usable_size(claim(pointer, "malloc_usable_size", caller));
    return pointer ? foreign_usable_size(pointer) : 0;
}

size_t allocate_usable_size_for(struct request request)
{
    return options.mode == MODE_LEAKS ? request.bytes : heap_usable_bytes_for(request);
}

/* A leak is reported with the stack and the size of its last realloc. */
static void renote(struct block block, size_t old_bytes, size_t bytes, uintptr_t caller)
{
    if (options.mode == MODE_LEAKS && bytes < old_bytes)
        memset((char *)block_start(block) + bytes, 0,
               size_min(old_bytes, block.span->slot_bytes) - bytes);
    if (options.mode == MODE_ASSESS)
        watch_resized(block, old_bytes + 1);
    sites_note(block, sites_capture(caller), bytes);
}

static bool resize_block(struct block block, size_t bytes, uintptr_t caller)
{
    size_t old_bytes = usable_size(block);
    if (!heap_resize(block, bytes, WITHIN_BUDGET)) {
        if (block.span->size_class != CLASS_LARGE || bytes <= old_bytes ||
            heap_within_budget(bytes - old_bytes) || !threads_attach())
            return false;
        gc_make_room(bytes - old_bytes);
        if (!heap_resize(block, bytes, WITHIN_MAXIMUM))
            return false;
    }
    if (block.span->notes)
        renote(block, old_bytes, bytes, caller);
    if (unlikely(lsan_disabled))
        lsan_exempt_new((const void *)block_start(block));
    return true;
}

bool allocate_resize_in_place(void *pointer, size_t bytes, uintptr_t caller)
{
    bool resized = resize_block(claim(pointer, "realloc", caller), bytes, caller);
    keep_in_register(pointer);
    return resized;
}

void *allocate_resized(void *pointer, struct request request, uintptr_t caller)
{
    refuse_if_relocated(pointer);
    struct block block = claim(pointer, "realloc", caller);
    size_t old_bytes = usable_size(block);
    if (!request.zero && !(request.alignment && (uintptr_t)pointer % request.alignment) &&
        resize_block(block, request.bytes, caller))
        return pointer;
    void *moved = request.zero || request.alignment ? allocate_request(request, caller)
                                                    : allocate(request.bytes, caller);
    if (!moved)
        return NULL;
    heap_move_contents(moved, block, size_min(old_bytes, request.bytes));
    if (block_has_declarations(block))
        declarations_move(moved, block);
    /* Waiting for a collection would make a buffer that grows cost many times its size. */
    bool at_once = heap_settings.free_ignored && options.mode != MODE_LEAKS &&
                   block.span->size_class >= FIRST_WIDE_CLASS;
    if (at_once && options.mode == MODE_ASSESS)
        watch_moved(block);
    if (at_once)
        heap_free(pointer);
    else
        release_from(pointer, caller);
    return moved;
}
