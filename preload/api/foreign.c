#include "preload/api/foreign.h"

#include "heap/os/message.h"
#include "heap/os/zone.h"
#include "preload/export.h"

#include <malloc.h>

static void expect_owner(const void *pointer, const char *verb)
{
    static bool owner_known;
    if (!load_relaxed(&owner_known)) {
        struct mallinfo2 glibc = NEXT(mallinfo2)();
        store_relaxed(&owner_known, !libc_has(NEXT(malloc)) || glibc.arena || glibc.hblks);
    }
    if (!load_relaxed(&owner_known) || range_has(ZONE, (uintptr_t)pointer))
        message_abort("%s of invalid pointer %p", verb, pointer);
}

void foreign_free(void *pointer)
{
    expect_owner(pointer, "free");
    NEXT(free)(pointer);
}

void *foreign_realloc(void *pointer, size_t bytes)
{
    expect_owner(pointer, "realloc");
    return NEXT(realloc)(pointer, bytes);
}

size_t foreign_usable_size(void *pointer)
{
    expect_owner(pointer, "malloc_usable_size");
    return NEXT(malloc_usable_size)(pointer);
}
