/* Sleeps and timed waits on locks run their full time, and no longer, while a thread churns. */
#include "tests/support/waits.h"

#include <semaphore.h>
#include <threads.h>

static sem_t empty;
static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t written = PTHREAD_RWLOCK_INITIALIZER;
static pthread_t holder;

static bool in_nanosleep(void)
{
    return nanosleep(WAIT_TIMESPEC, NULL) == 0;
}

static bool in_sleep(void)
{
    return sleep(1) == 0;
}

static bool in_usleep(void)
{
    return usleep(WAIT_MS * 1000) == 0;
}

static bool in_clock_nanosleep(void)
{
    return clock_nanosleep(CLOCK_MONOTONIC, 0, WAIT_TIMESPEC, NULL) == 0;
}

static bool in_absolute_sleep(void)
{
    return clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, deadline(CLOCK_REALTIME), NULL) == 0;
}

static bool in_thrd_sleep(void)
{
    return thrd_sleep(WAIT_TIMESPEC, NULL) == 0;
}

static bool in_sem_timedwait(void)
{
    return sem_timedwait(&empty, deadline(CLOCK_REALTIME)) && errno == ETIMEDOUT;
}

static bool in_sem_clockwait(void)
{
    return sem_clockwait(&empty, CLOCK_MONOTONIC, deadline(CLOCK_MONOTONIC)) && errno == ETIMEDOUT;
}

static bool on_condition(bool monotonic)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&mutex);
    errno = monotonic
                ? pthread_cond_clockwait(&never, &mutex, CLOCK_MONOTONIC, deadline(CLOCK_MONOTONIC))
                : pthread_cond_timedwait(&never, &mutex, deadline(CLOCK_REALTIME));
    return errno == ETIMEDOUT;
}

static bool in_cond_timedwait(void)
{
    return on_condition(false);
}

static bool in_cond_clockwait(void)
{
    return on_condition(true);
}

static bool in_mutex_timedlock(void)
{
    return pthread_mutex_timedlock(&held, deadline(CLOCK_REALTIME)) == ETIMEDOUT;
}

static bool in_rwlock_timedrdlock(void)
{
    return pthread_rwlock_timedrdlock(&written, deadline(CLOCK_REALTIME)) == ETIMEDOUT;
}

static bool in_timedjoin(void)
{
    return pthread_timedjoin_np(holder, NULL, deadline(CLOCK_REALTIME)) == ETIMEDOUT;
}

static void *hold_locks(void *unused)
{
    pthread_mutex_lock(&held);
    pthread_rwlock_wrlock(&written);
    meet();
    meet();
    return unused;
}

static const struct timed_wait waits[] = {
    TIMED(in_nanosleep),       {"in_sleep", in_sleep, 1000}, TIMED(in_usleep),
    TIMED(in_clock_nanosleep), TIMED(in_absolute_sleep),     TIMED(in_thrd_sleep),
    TIMED(in_sem_timedwait),   TIMED(in_sem_clockwait),      TIMED(in_cond_timedwait),
    TIMED(in_cond_clockwait),  TIMED(in_mutex_timedlock),    TIMED(in_rwlock_timedrdlock),
    TIMED(in_timedjoin),
};

int main(int argc, char **argv)
{
    expect(sem_init(&empty, 0, 0) == 0);
    gather(2);
    holder = start(hold_locks, NULL);
    meet();
    run_timed_waits(argv, waits, COUNT(waits));
}
