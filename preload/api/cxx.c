/* C++'s new and delete, by their mangled names. A program may replace just some of them, and the
 * standard has each form call a more basic one, so these do the same, through the search order. */
#include "heap/os/image.h"
#include "preload/api/allocate.h"
#include "preload/api/release.h"
#include "preload/export.h"

#include <dlfcn.h>
#include <stdlib.h>

#define OPERATOR(type, name, mangled, parameters) \
    EXPORT type name parameters __asm__(mangled); \
    type name parameters

typedef const void *nothrow_tag;

/* The C++ runtime's own operator calls the new-handler and throws. A plugin's runtime may be
 * outside the search order. */
static void *runtime_operator(const char *mangled, uintptr_t caller)
{
    Dl_info place;
    void *function = dlsym(RTLD_NEXT, mangled);
    const char *libraries[] = {"libstdc++.so.6", "libc++.so.1",
                               dladdr((void *)caller, &place) ? place.dli_fname : "libc++abi.so.1"};
    for (size_t at = 0; at < COUNT_OF(libraries) && !function; at++) {
        void *library = dlopen(libraries[at], RTLD_LAZY | RTLD_NOLOAD);
        function = library ? dlsym(library, mangled) : NULL;
        if (library)
            dlclose(library);
    }
    return function;
}

static NOINLINE void *defer_to_runtime(const char *mangled, uintptr_t caller, size_t bytes,
                                       size_t second)
{
    void *(*function)(size_t, size_t, size_t) = runtime_operator(mangled, caller);
    if (!function)
        abort();
    return function(bytes, second, 0);
}

static NOINLINE void *new_slowly(size_t bytes, uintptr_t caller)
{
    void *block = allocate_plain(bytes, caller);
    return block ? block : defer_to_runtime("_Znwm", caller, bytes, 0);
}

OPERATOR(void *, new_one, "_Znwm", (size_t bytes))
{
    void *block = local_heap_take_fast(bytes);
    return likely(block) ? block : new_slowly(bytes, CALLER);
}

OPERATOR(void *, new_aligned, "_ZnwmSt11align_val_t", (size_t bytes, size_t alignment))
{
    void *block =
        allocate_request((struct request){.bytes = bytes, .alignment = alignment}, CALLER);
    return block ? block : defer_to_runtime("_ZnwmSt11align_val_t", CALLER, bytes, alignment);
}

OPERATOR(void *, new_array, "_Znam", (size_t bytes))
{
    return new_one(bytes);
}

OPERATOR(void *, new_aligned_array, "_ZnamSt11align_val_t", (size_t bytes, size_t alignment))
{
    return new_aligned(bytes, alignment);
}

/* Only the runtime can catch what a replaced operator throws. */
static void *new_or_null(const char *mangled, bool replaced, struct request request,
                         uintptr_t caller)
{
    void *block = replaced ? NULL : allocate_request(request, caller);
    void *(*function)(size_t, size_t, size_t) = block ? NULL : runtime_operator(mangled, caller);
    return function ? function(request.bytes, request.alignment, 0) : block;
}

#define NOTHROW_NEW(name, mangled, replaced)                                             \
    OPERATOR(void *, name, mangled, (size_t bytes, nothrow_tag tag))                     \
    {                                                                                    \
        return new_or_null(mangled, replaced, (struct request){.bytes = bytes}, CALLER); \
    }
#define ALIGNED_NOTHROW_NEW(name, mangled, replaced)                                              \
    OPERATOR(void *, name, mangled, (size_t bytes, size_t alignment, nothrow_tag tag))            \
    {                                                                                             \
        return new_or_null(mangled, replaced, (struct request){bytes, alignment, false}, CALLER); \
    }
#define REPLACED(function) (!range_has(image_range(), (uintptr_t)(function)))

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

NOTHROW_NEW(try_new_one, "_ZnwmRKSt9nothrow_t", REPLACED(new_one))
NOTHROW_NEW(try_new_array, "_ZnamRKSt9nothrow_t", REPLACED(new_one) || REPLACED(new_array))
ALIGNED_NOTHROW_NEW(try_new_aligned, "_ZnwmSt11align_val_tRKSt9nothrow_t", REPLACED(new_aligned))
ALIGNED_NOTHROW_NEW(try_new_aligned_array, "_ZnamSt11align_val_tRKSt9nothrow_t",
                    REPLACED(new_aligned) || REPLACED(new_aligned_array))

OPERATOR(void, delete_one, "_ZdlPv", (void *pointer))
{
    release(pointer);
}

OPERATOR(void, delete_aligned, "_ZdlPvSt11align_val_t", (void *pointer, size_t alignment))
{
    release(pointer);
}

#define FORWARD(name, mangled, parameters, call) \
    OPERATOR(void, name, mangled, parameters)    \
    {                                            \
        call;                                    \
    }

FORWARD(delete_array, "_ZdaPv", (void *pointer), delete_one(pointer))
FORWARD(delete_sized, "_ZdlPvm", (void *pointer, size_t bytes), delete_one(pointer))
FORWARD(delete_sized_array, "_ZdaPvm", (void *pointer, size_t bytes), delete_array(pointer))
FORWARD(try_delete, "_ZdlPvRKSt9nothrow_t", (void *pointer, nothrow_tag tag), delete_one(pointer))
FORWARD(try_delete_array, "_ZdaPvRKSt9nothrow_t", (void *pointer, nothrow_tag tag),
        delete_array(pointer))
FORWARD(delete_aligned_array, "_ZdaPvSt11align_val_t", (void *pointer, size_t alignment),
        delete_aligned(pointer, alignment))
FORWARD(delete_sized_aligned, "_ZdlPvmSt11align_val_t",
        (void *pointer, size_t bytes, size_t alignment), delete_aligned(pointer, alignment))
FORWARD(delete_sized_aligned_array, "_ZdaPvmSt11align_val_t",
        (void *pointer, size_t bytes, size_t alignment), delete_aligned_array(pointer, alignment))
FORWARD(try_delete_aligned, "_ZdlPvSt11align_val_tRKSt9nothrow_t",
        (void *pointer, size_t alignment, nothrow_tag tag), delete_aligned(pointer, alignment))
FORWARD(try_delete_aligned_array, "_ZdaPvSt11align_val_tRKSt9nothrow_t",
        (void *pointer, size_t alignment, nothrow_tag tag),
        delete_aligned_array(pointer, alignment))

// NOLINTEND(misc-unused-parameters)
