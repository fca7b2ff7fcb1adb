/* jemalloc's own interface. Programs that call it pass its blocks to free(), and the reverse.
 * Blocks from an arena that the program names stay with its jemalloc, whose hooks may matter. */
#include "preload/api/allocate.h"
#include "preload/api/foreign.h"
#include "preload/api/release.h"
#include "preload/api/resize.h"
#include "preload/export.h"

#include <dlfcn.h>
#include <jemalloc/jemalloc.h>
#include <string.h>

enum { ALIGNMENT_BITS = 0x3f, ARENA_SHIFT = 20 };

/* Most programs have no jemalloc, and a failed lookup allocates, so these are not resolved ahead.
 */
#define THEIRS(symbol)                                 \
    ({                                                 \
        static struct next record = {.name = #symbol}; \
        (__typeof__(symbol) *)next_address(&record);   \
    })

static struct request request_for(size_t bytes, int flags)
{
    return (struct request){bytes, (size_t)1 << (flags & ALIGNMENT_BITS), flags & MALLOCX_ZERO};
}

static bool is_ours(const void *pointer)
{
    return heap_has((uintptr_t)pointer);
}

EXPORT void *mallocx(size_t bytes, int flags)
{
    __typeof__(mallocx) *theirs = (unsigned)flags >> ARENA_SHIFT ? THEIRS(mallocx) : NULL;
    return theirs ? theirs(bytes, flags) : allocate_request(request_for(bytes, flags), CALLER);
}

EXPORT void *rallocx(void *pointer, size_t bytes, int flags)
{
    if (is_ours(pointer))
        return allocate_resized(pointer, request_for(bytes, flags), CALLER);
    __typeof__(rallocx) *theirs = THEIRS(rallocx);
    return theirs ? theirs(pointer, bytes, flags) : foreign_realloc(pointer, bytes);
}

EXPORT size_t xallocx(void *pointer, size_t bytes, size_t extra, int flags)
{
    __typeof__(xallocx) *theirs = is_ours(pointer) ? NULL : THEIRS(xallocx);
    if (theirs)
        return theirs(pointer, bytes, extra, flags);
    size_t before = allocate_usable_size(pointer, CALLER);
    if (is_ours(pointer) &&
        !allocate_resize_in_place(pointer, bytes + size_min(extra, ~bytes), CALLER))
        allocate_resize_in_place(pointer, bytes, CALLER);
    size_t after = allocate_usable_size(pointer, CALLER);
    if (flags & MALLOCX_ZERO)
        memset((char *)pointer + before, 0, size_minus(after, before));
    return after;
}

EXPORT size_t sallocx(const void *pointer, int flags)
{
    (void)flags;
    return allocate_usable_size((void *)pointer, CALLER);
}

EXPORT void dallocx(void *pointer, int flags)
{
    __typeof__(dallocx) *theirs = is_ours(pointer) ? NULL : THEIRS(dallocx);
    if (theirs)
        theirs(pointer, flags);
    else
        release(pointer);
}

EXPORT void sdallocx(void *pointer, size_t bytes, int flags)
{
    (void)bytes;
    dallocx(pointer, flags);
}

EXPORT size_t nallocx(size_t bytes, int flags)
{
    __typeof__(nallocx) *theirs = (unsigned)flags >> ARENA_SHIFT ? THEIRS(nallocx) : NULL;
    if (theirs)
        return theirs(bytes, flags);
    return bytes > PTRDIFF_MAX ? 0 : allocate_usable_size_for(request_for(bytes, flags));
}
