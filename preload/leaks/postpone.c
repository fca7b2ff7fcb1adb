#include "preload/leaks/postpone.h"

#include "heap/heap.h"
#include "heap/os/clock.h"
#include "preload/options/options.h"

#define LOCK_PATIENCE MILLISECOND
#define DELAY (50 * MICROSECOND)

enum { MOST_TRIES = 100 };

/* A fault would strike again at once, and abort() does not wait. */
static bool can_wait(const siginfo_t *info)
{
    uint64_t urgent = sys_signal_bit(SIGSEGV) | sys_signal_bit(SIGBUS) | sys_signal_bit(SIGFPE) |
                      sys_signal_bit(SIGILL) | sys_signal_bit(SIGTRAP) | sys_signal_bit(SIGSYS) |
                      sys_signal_bit(SIGABRT);
    return !(urgent & sys_signal_bit(info->si_signo));
}

bool postpone_fatal_signal(const siginfo_t *info)
{
    static unsigned tries;
    if (options.mode == MODE_RUN || !can_wait(info) || add_relaxed(&tries, 1) > MOST_TRIES)
        return false;
    if (heap_lock_all(clock_now() + LOCK_PATIENCE)) {
        heap_unlock_all();
        return false;
    }
    int timer = 0;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = info->si_signo};
    struct itimerspec once = {.it_value = clock_timespec(DELAY)};
    return sys(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) == 0 &&
           sys(SYS_timer_settime, timer, 0, &once, NULL) == 0;
}
