/* The malloc family, with glibc's behaviour at the edges. */
#include "preload/api/allocate.h"
#include "preload/api/foreign.h"
#include "preload/api/release.h"
#include "preload/api/resize.h"
#include "preload/export.h"
#include "preload/sites/sites.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

EXPORT void *malloc(size_t bytes)
{
    void *block = local_heap_take_fast(bytes);
    return likely(block) ? block : allocate_plain(bytes, CALLER);
}

EXPORT void free(void *pointer)
{
    release(pointer);
}

static void *refuse(int error)
{
    errno = error;
    return NULL;
}

EXPORT void *calloc(size_t count, size_t size)
{
    size_t bytes;
    if (unlikely(__builtin_mul_overflow(count, size, &bytes)))
        return refuse(ENOMEM);
    void *block = local_heap_take_fast(bytes);
    /* A noted heap clears every block. */
    if (unlikely(!block) && local_heap->noted)
        return allocate_plain(bytes, CALLER);
    if (unlikely(!block))
        return allocate_request((struct request){.bytes = bytes, .zero = true}, CALLER);
    /* All that malloc_usable_size will promise. */
    return memset(block, 0, local_heap_bin(local_heap, bytes)->slot_bytes);
}

static void *resize(void *pointer, size_t bytes, uintptr_t caller)
{
    if (!pointer)
        return allocate(bytes, caller);
    if (unlikely(!heap_has((uintptr_t)pointer)))
        return foreign_realloc(pointer, bytes);
    if (unlikely(bytes == 0)) {
        release_from(pointer, caller);
        return NULL;
    }
    void *resized = allocate_resized(pointer, (struct request){.bytes = bytes}, caller);
    if (unlikely(local_heap->noted))
        sites_wipe_stack(WIPE_DEEP / 2);
    return resized;
}

EXPORT void *realloc(void *pointer, size_t bytes)
{
    return resize(pointer, bytes, CALLER);
}

EXPORT void *reallocarray(void *pointer, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        return refuse(ENOMEM);
    /* A program that defines realloc expects this to reach it. */
    return realloc(pointer, bytes);
}

/* An alignment that is no power of two is rounded up to one. */
static void *allocate_aligned(size_t alignment, size_t bytes, uintptr_t caller)
{
    if (alignment <= GRANULE_BYTES)
        return allocate(bytes, caller);
    if (alignment > SIZE_MAX / 2 + 1)
        return refuse(EINVAL);
    size_t power_of_two = (size_t)1 << (64 - __builtin_clzll(alignment - 1));
    return allocate_request((struct request){.bytes = bytes, .alignment = power_of_two}, caller);
}

EXPORT void *memalign(size_t alignment, size_t bytes)
{
    return allocate_aligned(alignment, bytes, CALLER);
}

EXPORT void *aligned_alloc(size_t alignment, size_t bytes)
{
    return allocate_aligned(alignment, bytes, CALLER);
}

EXPORT int posix_memalign(void **result, size_t alignment, size_t bytes)
{
    if (alignment < sizeof(void *) || (alignment & (alignment - 1)))
        return EINVAL;
    void *block = allocate_aligned(alignment, bytes, CALLER);
    if (block)
        *result = block;
    return block ? 0 : ENOMEM;
}

EXPORT void *valloc(size_t bytes)
{
    return allocate_aligned(PAGE_BYTES, bytes, CALLER);
}

EXPORT void *pvalloc(size_t bytes)
{
    if (bytes > SIZE_MAX - PAGE_BYTES)
        return refuse(ENOMEM);
    return allocate_aligned(PAGE_BYTES, align_up(bytes, PAGE_BYTES), CALLER);
}

EXPORT size_t malloc_usable_size(void *pointer)
{
    return allocate_usable_size(pointer, CALLER);
}

EXPORT_ALIAS(cfree, free);
EXPORT_ALIAS(__libc_malloc, malloc);
EXPORT_ALIAS(__libc_free, free);
EXPORT_ALIAS(__libc_calloc, calloc);
EXPORT_ALIAS(__libc_realloc, realloc);
EXPORT_ALIAS(__libc_reallocarray, reallocarray);
EXPORT_ALIAS(__libc_memalign, memalign);
EXPORT_ALIAS(__libc_valloc, valloc);
EXPORT_ALIAS(__libc_pvalloc, pvalloc);
