/* The calls that ask for a check are left out: programs take them as the sign of a sanitizer. */
#include "preload/api/lsan.h"

#include "heap/declarations.h"
#include "preload/api/release.h"
#include "preload/export.h"
#include "scan/roots/added.h"

EXPORT void __lsan_ignore_object(const void *block);
EXPORT void __lsan_disable(void);
EXPORT void __lsan_enable(void);
EXPORT void __lsan_register_root_region(const void *start, size_t bytes);
EXPORT void __lsan_unregister_root_region(const void *start, size_t bytes);

THREAD_LOCAL unsigned lsan_disabled;

static void exempt(const void *block)
{
    release_heed_declarations();
    declare_exempt(block);
}

/* The thread's next allocation takes the slow path, which opens the fast one again. */
static void close_fast_path(void)
{
    if (local_heap->plain_limit)
        local_heap->fast_limit = local_heap->plain_limit = 0;
}

NOINLINE void lsan_exempt_new(const void *block)
{
    exempt(block);
    close_fast_path();
}

void __lsan_ignore_object(const void *block)
{
    exempt(block);
}

void __lsan_disable(void)
{
    lsan_disabled++;
    close_fast_path();
}

void __lsan_enable(void)
{
    lsan_disabled -= lsan_disabled > 0;
}

void __lsan_register_root_region(const void *start, size_t bytes)
{
    release_heed_declarations();
    added_roots_add((struct range){(uintptr_t)start, (uintptr_t)start + bytes});
}

void __lsan_unregister_root_region(const void *start, size_t bytes)
{
    added_roots_remove((struct range){(uintptr_t)start, (uintptr_t)start + bytes});
}
