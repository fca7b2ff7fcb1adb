#include "preload/signals/ticker.h"

#include "heap/os/clock.h"
#include "heap/os/sandbox.h"
#include "preload/signals/stop_signal.h"
#include "preload/start.h"
#include "scan/gc.h"
#include "scan/threads/stop.h"

#define FIRST_DELAY (100 * MILLISECOND)
#define RETRY_DELAY MILLISECOND

/* Stays set if there can be no timer. */
static bool armed;
static int timer = -1;

static void arm(uint64_t delay)
{
    /* A signal for the whole process can wake one thread and be taken by another, which leaves the
     * first with a broken call and no handler to mend it. */
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = STOP_SIGNAL,
                             ._sigev_un._tid = (int)sys(SYS_getpid)};
    if (!sandbox_permits_handlers() ||
        (timer < 0 && sys(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) < 0))
        return;
    stop_signal_install();
    sys(SYS_timer_settime, timer, 0, &(struct itimerspec){.it_value = clock_timespec(delay)}, NULL);
}

bool ticker_is_armed(void)
{
    return load_relaxed(&armed);
}

void ticker_watch(void)
{
    if (!load_relaxed(&armed) && gc_wants_ticks() && process_is_self() &&
        !__atomic_exchange_n(&armed, true, __ATOMIC_ACQUIRE))
        arm(FIRST_DELAY);
}

void ticker_cancel(void)
{
    int doomed = __atomic_exchange_n(&timer, -1, __ATOMIC_RELAXED);
    if (doomed >= 0)
        sys(SYS_timer_delete, doomed);
    store_release(&armed, false);
}

void ticker_expired(bool safe)
{
    uint64_t delay = safe ? gc_tick() : RETRY_DELAY;
    if (delay && load_relaxed(&timer) >= 0)
        arm(delay);
    else
        ticker_cancel();
}

void ticker_after_fork(void)
{
    armed = false;
    timer = -1;
}
