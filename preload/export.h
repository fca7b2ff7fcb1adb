/* Defining what libc also defines, and reaching the definition that ours hides. */
#pragma once

#include "heap/os/base.h"

#define EXPORT __attribute__((visibility("default"), used))

/* gcc warns of an alias with fewer attributes than its target. */
#if __has_attribute(copy)
#define ALIAS_OF(target) __attribute__((alias(#target), copy(target)))
#else
#define ALIAS_OF(target) __attribute__((alias(#target)))
#endif

/* Exports `target`, a function of the same file, under a further name. */
#define EXPORT_ALIAS(name, target) \
    EXPORT __typeof__(target) alias_##name __asm__(#name) ALIAS_OF(target)

#define CALLER ((uintptr_t)__builtin_return_address(0))

/* The next definition of a name in the search order. */
struct next {
    _Alignas(32) const char *name;
    void *address;
    bool in_libc; /* rather than in another library that interposes it */
};

/* All records lie in one section, so that they can be resolved together. */
#define NEXT_RECORD(symbol)                                                     \
    ({                                                                          \
        static struct next record                                               \
            __attribute__((section("dustpan_next"), used)) = {.name = #symbol}; \
        &record;                                                                \
    })
#define NEXT(symbol) ((__typeof__(symbol) *)next_address(NEXT_RECORD(symbol)))

/* NULL if there is none. Looking up takes the loader's lock, which a signal handler must not, so
 * the constructor calls next_resolve_all(). */
void *next_resolve(struct next *next);
void next_resolve_all(void);

INLINE void *next_address(struct next *next)
{
    void *address = load_acquire(&next->address);
    return likely(address) ? address : next_resolve(next);
}

bool libc_has(const void *address);
