#include "preload/api/resize.h"

#include "heap/declarations.h"
#include "preload/api/allocate.h"
#include "preload/api/foreign.h"
#include "preload/api/lsan.h"
#include "preload/api/release.h"
#include "preload/assess/watch.h"
#include "preload/options/options.h"
#include "preload/sites/sites.h"
#include "preload/threads.h"
#include "scan/gc.h"

#include <string.h>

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
