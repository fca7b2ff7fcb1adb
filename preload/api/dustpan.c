/* The library's side of dustpan.h. */
#define DUSTPAN_TYPES_ONLY
#include "preload/dustpan.h"

#include "heap/declarations.h"
#include "preload/api/release.h"
#include "preload/export.h"
#include "preload/threads.h"
#include "scan/gc.h"
#include "scan/roots/added.h"

#include <string.h>

/* Programs may also look these two up by name. */
EXPORT int dustpan_library_collect(void);
EXPORT int dustpan_library_get_stats(struct dustpan_stats *stats, size_t bytes);

int dustpan_library_collect(void)
{
    int error = errno;
    bool collected = threads_attach() && gc_collect("request", FOREVER);
    errno = error;
    return collected;
}

int dustpan_library_get_stats(struct dustpan_stats *stats, size_t bytes)
{
    struct gc_stats gc = gc_stats_read();
    struct dustpan_stats all = {
        gc.minor,      gc.major,           gc.skipped,    gc.pause_max,  gc.pause_total,
        gc.heap_bytes, gc.peak_heap_bytes, gc.live_bytes, gc.held_bytes, gc.reclaimed_bytes};
    memset(stats, 0, bytes);
    memcpy(stats, &all, size_min(bytes, sizeof all));
    return 1;
}

static int add_roots(const void *start, size_t bytes)
{
    release_heed_declarations();
    return added_roots_add((struct range){(uintptr_t)start, (uintptr_t)start + bytes});
}

static int remove_roots(const void *start, size_t bytes)
{
    return added_roots_remove((struct range){(uintptr_t)start, (uintptr_t)start + bytes});
}

static int keep_block(const void *block)
{
    release_heed_declarations();
    return declare_kept(block);
}

static int release_block(const void *block)
{
    return declare_released(block);
}

static int set_pointer_free(const void *block)
{
    return declare_pointer_free(block);
}

/* A reference to a block is a handle and an offset, neither of which is a pointer. A reference to
 * anything else has no handle, and is the pointer itself. */
#define SOFT_BIT ((uint64_t)1 << 31)

static struct handle handle_in(struct dustpan_ref ref)
{
    return (struct handle){ref.private_handle % SOFT_BIT, ref.private_handle >> 32};
}

static struct dustpan_ref ref_make(const void *pointer, int soft)
{
    if (!heap_has((uintptr_t)pointer))
        return (struct dustpan_ref){(uintptr_t)pointer, 0};
    release_heed_declarations();
    struct handle handle = declare_referent(pointer, soft ? REFERRER_SOFT : REFERRER_WEAK);
    uintptr_t start = handle_resolve(handle);
    if (!start)
        return (struct dustpan_ref){0};
    return (struct dustpan_ref){(uintptr_t)pointer - start, (uint64_t)handle.generation << 32 |
                                                                (soft ? SOFT_BIT : 0) |
                                                                handle.record};
}

static void *ref_get(struct dustpan_ref ref)
{
    if (!ref.private_handle)
        return (void *)ref.private_value;
    uintptr_t start = handle_resolve(handle_in(ref));
    struct block block;
    /* realloc may have shortened the block. */
    return start && (!ref.private_value ||
                     (block_find(start, &block) && ref.private_value < block.span->slot_bytes))
               ? (void *)(start + ref.private_value)
               : NULL;
}

static void ref_drop(struct dustpan_ref ref)
{
    if (ref.private_handle & SOFT_BIT)
        declarations_drop_soft_reference(handle_in(ref));
}

static int watch(const void *block, uintptr_t token)
{
    release_heed_declarations();
    return declare_watched(block, token);
}

static int take_token(uintptr_t *token)
{
    /* The program's memory may fault, so it is written with no lock held. */
    uintptr_t taken;
    if (!declarations_take_notice(&taken))
        return 0;
    *token = taken;
    return 1;
}

EXPORT const struct dustpan_calls dustpan_library_calls = {
    .call_collect = dustpan_library_collect,
    .call_get_stats = dustpan_library_get_stats,
    .call_add_roots = add_roots,
    .call_remove_roots = remove_roots,
    .call_keep = keep_block,
    .call_release = release_block,
    .call_set_pointer_free = set_pointer_free,
    .call_ref_make = ref_make,
    .call_ref_get = ref_get,
    .call_ref_drop = ref_drop,
    .call_watch = watch,
    .call_poll = take_token,
};
