#include "heap/os/lock.h"

#include "heap/os/clock.h"

#include <limits.h>
#include <linux/futex.h>

/* Locks are held for well under the cost of sleeping, so a short spin usually wins. */
enum { SPINS_BEFORE_SLEEP = 100 };

void futex_wait(uint32_t *word, uint32_t expected, uint64_t timeout)
{
    struct timespec limit = clock_timespec(timeout);
    sys(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, timeout == FOREVER ? NULL : &limit);
}

void futex_wake_all(uint32_t *word)
{
    sys(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

bool lock_acquire_by(struct lock *lock, uint64_t deadline)
{
    for (int spin = 0; spin < SPINS_BEFORE_SLEEP; spin++) {
        if (load_relaxed(&lock->state) == LOCK_FREE && lock_try(lock))
            return true;
        __builtin_ia32_pause();
    }
    while (__atomic_exchange_n(&lock->state, LOCK_WAITED_FOR, __ATOMIC_ACQUIRE) != LOCK_FREE) {
        uint64_t timeout = deadline == FOREVER ? FOREVER : size_minus(deadline, clock_now());
        if (timeout == 0)
            return false;
        futex_wait(&lock->state, LOCK_WAITED_FOR, timeout);
    }
    return true;
}

void lock_wake_one(struct lock *lock)
{
    sys(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, 1);
}
