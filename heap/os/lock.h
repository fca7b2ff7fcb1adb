/* Futexes, and a lock built on them. */
#pragma once

#include "heap/os/base.h"

#define FOREVER UINT64_MAX

/* Sleeps while *word is `expected`, for at most `timeout` nanoseconds. May return early. */
void futex_wait(uint32_t *word, uint32_t expected, uint64_t timeout);
void futex_wake_all(uint32_t *word);

/* All zero is unlocked. Not recursive. Any thread may release it. */
struct lock {
    uint32_t state;
};

enum { LOCK_FREE, LOCK_HELD, LOCK_WAITED_FOR };

INLINE bool lock_try(struct lock *lock)
{
    uint32_t expected = LOCK_FREE;
    return __atomic_compare_exchange_n(&lock->state, &expected, LOCK_HELD, false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
}

/* Gives up once clock_now() passes the deadline. */
bool lock_acquire_by(struct lock *lock, uint64_t deadline);
void lock_wake_one(struct lock *lock);

INLINE void lock_acquire(struct lock *lock)
{
    if (unlikely(!lock_try(lock)))
        lock_acquire_by(lock, FOREVER);
}

INLINE void lock_release(struct lock *lock)
{
    if (unlikely(__atomic_exchange_n(&lock->state, LOCK_FREE, __ATOMIC_RELEASE) == LOCK_WAITED_FOR))
        lock_wake_one(lock);
}
