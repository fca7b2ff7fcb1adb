/* For programs that want to talk to dustpan when it is there. Nothing needs to be linked. Without
 * the preloaded library, a reference keeps giving its pointer, and every other call does nothing
 * and returns 0.
 *
 * All calls are safe in any thread, and leave errno and dlerror() alone. Like malloc, they are not
 * for signal handlers. A `block` is a pointer anywhere into a block from malloc. */
#ifndef DUSTPAN_H
#define DUSTPAN_H

#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>
#include <stdint.h>

/* Fields are only ever added at the end. */
struct dustpan_stats {
    uint64_t minor_collections;
    uint64_t major_collections;
    uint64_t skipped_collections;
    uint64_t pause_max_ns;
    uint64_t pause_total_ns;
    uint64_t heap_bytes;
    uint64_t peak_heap_bytes;
    uint64_t live_bytes; /* found by the last collection */
    uint64_t held_bytes; /* on probation */
    uint64_t reclaimed_bytes;
};

/* A weak or soft reference. It may be copied, and one that is all zero gives NULL. */
struct dustpan_ref {
    uintptr_t private_value;
    uint64_t private_handle;
};

/* ---- How the library is reached. Programs use only the functions further down. */

/* A later version that adds calls exports a longer table under a further name. */
struct dustpan_calls {
    int (*call_collect)(void);
    int (*call_get_stats)(struct dustpan_stats *, size_t);
    int (*call_add_roots)(const void *, size_t);
    int (*call_remove_roots)(const void *, size_t);
    int (*call_keep)(const void *);
    int (*call_release)(const void *);
    int (*call_set_pointer_free)(const void *);
    struct dustpan_ref (*call_ref_make)(const void *, int);
    void *(*call_ref_get)(struct dustpan_ref);
    void (*call_ref_drop)(struct dustpan_ref);
    int (*call_watch)(const void *, uintptr_t);
    int (*call_poll)(uintptr_t *);
};

#ifndef DUSTPAN_TYPES_ONLY

#ifdef __cplusplus
#define DUSTPAN_CAST(type, value) reinterpret_cast<type>(value)
#else
#define DUSTPAN_CAST(type, value) ((type)(value))
#endif
#if defined(__cplusplus) && __cplusplus >= 201103L
#define DUSTPAN_NULL nullptr
#else
#define DUSTPAN_NULL NULL
#endif

/* The pointer is never read through, so gcc need not warn of a block that is not yet filled. */
#if !defined(__clang__) && __GNUC__ >= 11
#define DUSTPAN_TAKES_ADDRESS __attribute__((__access__(__none__, 1))) static __inline__
#else
#define DUSTPAN_TAKES_ADDRESS static __inline__
#endif

/* Not a weak symbol, since some linkers settle those for good when they make a program. */
static __inline__ const struct dustpan_calls *dustpan_library(void)
{
    enum { DUSTPAN_UNKNOWN, DUSTPAN_ABSENT };
    static uintptr_t known;
    uintptr_t found = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (found == DUSTPAN_UNKNOWN) {
        int error = errno;
        found = DUSTPAN_CAST(uintptr_t, dlsym(DUSTPAN_NULL, "dustpan_library_calls"));
        if (!found) {
            found = DUSTPAN_ABSENT;
            while (dlerror())
                continue;
        }
        errno = error;
        __atomic_store_n(&known, found, __ATOMIC_RELAXED);
    }
    return found == DUSTPAN_ABSENT ? DUSTPAN_NULL
                                   : DUSTPAN_CAST(const struct dustpan_calls *, found);
}

/* Looks before the program's own code runs, when there is no dlerror() to disturb. */
__attribute__((__constructor__(101))) static void dustpan_find_library(void)
{
    dustpan_library();
}

#define DUSTPAN_CALL(call) (dustpan_library() ? dustpan_library()->call : 0)

DUSTPAN_TAKES_ADDRESS struct dustpan_ref dustpan_ref_make(const void *pointer, int soft)
{
    struct dustpan_ref plain = {0, 0};
    plain.private_value = DUSTPAN_CAST(uintptr_t, pointer);
    return dustpan_library() ? dustpan_library()->call_ref_make(pointer, soft) : plain;
}

/* ---- Collections */

/* Runs a major collection and returns unused memory to the kernel. Returns 1 if it took place. */
static __inline__ int dustpan_collect(void)
{
    return DUSTPAN_CALL(call_collect());
}

/* Returns 1 if it has filled in the statistics. */
static __inline__ int dustpan_get_stats(struct dustpan_stats *stats)
{
    return DUSTPAN_CALL(call_get_stats(stats, sizeof *stats));
}

/* ---- What is alive. Each returns 1 if it took effect. */

/* Keeps a block, with all that it points to, until it is freed or has been released as often. */
DUSTPAN_TAKES_ADDRESS int dustpan_keep(const void *block)
{
    return DUSTPAN_CALL(call_keep(block));
}

DUSTPAN_TAKES_ADDRESS int dustpan_release(const void *block)
{
    return DUSTPAN_CALL(call_release(block));
}

/* Makes a range a root until the same range is removed. That is of use inside a block, which is
 * then kept, and for memory that is not scanned, such as a device's or a read-only file's. */
DUSTPAN_TAKES_ADDRESS int dustpan_add_roots(const void *start, size_t bytes)
{
    return DUSTPAN_CALL(call_add_roots(start, bytes));
}

DUSTPAN_TAKES_ADDRESS int dustpan_remove_roots(const void *start, size_t bytes)
{
    return DUSTPAN_CALL(call_remove_roots(start, bytes));
}

/* From now on the block's contents keep nothing alive, and are never scanned. */
DUSTPAN_TAKES_ADDRESS int dustpan_set_pointer_free(const void *block)
{
    return DUSTPAN_CALL(call_set_pointer_free(block));
}

/* ---- References */

/* Gives the pointer until its block is freed or found unreachable. */
DUSTPAN_TAKES_ADDRESS struct dustpan_ref dustpan_weak_ref(const void *pointer)
{
    return dustpan_ref_make(pointer, 0);
}

/* The same, but it also keeps the block until it is dropped or memory is short. */
DUSTPAN_TAKES_ADDRESS struct dustpan_ref dustpan_soft_ref(const void *pointer)
{
    return dustpan_ref_make(pointer, 1);
}

/* The pointer, which keeps its block like any other, or NULL. */
static __inline__ void *dustpan_ref_get(struct dustpan_ref ref)
{
    return dustpan_library() ? dustpan_library()->call_ref_get(ref)
                             : DUSTPAN_CAST(void *, ref.private_value);
}

/* Empties a reference. Only a soft one needs it, once, whatever copies there are. */
static __inline__ void dustpan_ref_drop(struct dustpan_ref *ref)
{
    if (dustpan_library())
        dustpan_library()->call_ref_drop(*ref);
    ref->private_value = ref->private_handle = 0;
}

/* ---- The queue of collected blocks */

/* Queues the token once the block is found unreachable, and not if it is freed. A token that is a
 * pointer keeps its block until it is polled, so it must not lead to this one. Returns 1 if it took
 * effect. */
DUSTPAN_TAKES_ADDRESS int dustpan_watch(const void *block, uintptr_t token)
{
    return DUSTPAN_CALL(call_watch(block, token));
}

/* Takes a token off the queue and returns 1, or returns 0 at once if there is none. */
static __inline__ int dustpan_poll(uintptr_t *token)
{
    return DUSTPAN_CALL(call_poll(token));
}

#undef DUSTPAN_CALL
#undef DUSTPAN_CAST
#undef DUSTPAN_NULL
#undef DUSTPAN_TAKES_ADDRESS

#endif
#endif
