/* Recognises a stack that was walked before, without walking it again.
 *
 * A walk is decided by the stack pointer it starts at and by the words it reads: return addresses,
 * and saved frame pointers where a frame's size varies. A path lists those reads as checks. If the
 * words are still the same, so is the stack. If one differs, the place and the word found there
 * lead to another path that continues from it. Each check is made only after all before it passed,
 * so none reads a word that a real walk would not.
 *
 * Anyone may look up; writers hold tables_lock. */
#pragma once

#include "scan/hash.h"

/* A check holds a word's index from the stack pointer above the value expected there. */
#define CHECK_VALUE_BITS 47
#define CHECK_VALUE_MASK (((uint64_t)1 << CHECK_VALUE_BITS) - 1)
#define PATH_BUCKET_BITS 15

struct path {
    uintptr_t from; /* the stack pointer, or the address of the check that failed */
    uintptr_t word; /* malloc's caller, or the word that the check found */
    const struct path *next_in_bucket;
    uint32_t site;
    uint32_t count;
    uint64_t checks[];
};

/* NULL until paths_start(). */
extern const struct path **path_buckets;

INLINE const struct path **path_bucket(uintptr_t from, uintptr_t word)
{
    return &path_buckets[hash_to_bits(from ^ word << 17, PATH_BUCKET_BITS)];
}

INLINE const struct path *path_find(uintptr_t from, uintptr_t word)
{
    const struct path *path = load_acquire(path_bucket(from, word));
    while (path && unlikely(path->from != from || path->word != word))
        path = path->next_in_bucket;
    return path;
}

/* The site of the stack at `sp`, or 0 if it is new. Paths that are dropped meanwhile read as
 * zeros, which lead to 0 as well. */
INLINE uint32_t paths_look_up(const uintptr_t *sp, uintptr_t caller)
{
    uintptr_t from = (uintptr_t)sp;
    uintptr_t word = caller;
    for (const struct path *path; (path = path_find(from, word));) {
        const uint64_t *check = path->checks;
        const uint64_t *end = check + load_relaxed(&path->count);
        for (;; check++) {
            if (check == end)
                return load_relaxed(&path->site);
            uint64_t expected = load_relaxed(check);
            word = sp[expected >> CHECK_VALUE_BITS];
            if (word != (expected & CHECK_VALUE_MASK))
                break;
        }
        from = (uintptr_t)check;
    }
    return 0;
}

void paths_start(void);

/* Packs a check. False if the word is too far up the stack, or is no user address. */
INLINE bool path_check(const uintptr_t *sp, const uintptr_t *slot, uint64_t *check)
{
    size_t distance = (uintptr_t)slot - (uintptr_t)sp;
    size_t index = distance / sizeof *slot;
    *check = index << CHECK_VALUE_BITS | *slot;
    return distance % sizeof *slot == 0 && index >> (64 - CHECK_VALUE_BITS) == 0 &&
           *slot <= CHECK_VALUE_MASK;
}

void paths_add(const uintptr_t *sp, uintptr_t caller, const uint64_t *checks, size_t count,
               uint32_t site);

void paths_forget(void);
