#include "preload/signals/idle.h"

#include "heap/os/clock.h"
#include "preload/signals/stop_signal.h"
#include "preload/start.h"
#include "scan/gc.h"
#include "scan/threads/stop.h"

#define IDLE_TIME (500 * MILLISECOND)
/* Less than this in that time is idle enough. */
#define IDLE_ALLOCATION_BYTES (256 * KIB)

static bool armed;
static int timer = -1;
static size_t offered_when_armed;

static void arm(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = STOP_SIGNAL};
    if (timer < 0 && sys(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) < 0)
        return;
    offered_when_armed = load_relaxed(&heap_usage.offered);
    stop_signal_install();
    sys(SYS_timer_settime, timer, 0, &(struct itimerspec){.it_value = clock_timespec(IDLE_TIME)},
        NULL);
}

void idle_watch(void)
{
    if (!load_relaxed(&armed) && gc_idle_may_pay() && process_is_self() &&
        !__atomic_exchange_n(&armed, true, __ATOMIC_ACQUIRE))
        arm();
}

void idle_expired(bool safe)
{
    bool idle = load_relaxed(&heap_usage.offered) - offered_when_armed <= IDLE_ALLOCATION_BYTES;
    if (!gc_idle_may_pay() || (safe && idle && gc_collect_idle()))
        store_release(&armed, false);
    else
        arm();
}

void idle_after_fork(void)
{
    armed = false;
    timer = -1;
}
