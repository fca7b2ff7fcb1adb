#include "tests/support/waits.h"

#include "preload/dustpan.h"

enum { EARLY_MS = 10, LATE_MS = 500, MAX_ROWS = 64, DUSTPAN_SIGNAL = 33 };

static _Atomic int failures;
static _Atomic bool released;
static _Atomic pid_t waiters[MAX_ROWS + 1];
static _Atomic int waiter_count;

/* Every failing row is named before the program fails. */
static void complain(const char *name, const char *what, long ms)
{
    dprintf(STDERR_FILENO, "%s %s after %ld ms (%s)\n", name, what, ms, strerror(errno));
    failures++;
}

const struct timespec *deadline(clockid_t clock)
{
    static _Thread_local struct timespec time;
    clock_gettime(clock, &time);
    time.tv_nsec += WAIT_MS * 1000000L;
    time.tv_sec += time.tv_nsec / 1000000000;
    time.tv_nsec %= 1000000000;
    return &time;
}

/* Stops spare a blocked thread, but dustpan's timer and requests from outside may reach it. This
 * sends their signal with no request in it, which no other allocator would put up with. */
static void nudge_waiters(void)
{
    struct dustpan_stats stats;
    siginfo_t info = {.si_signo = DUSTPAN_SIGNAL, .si_code = SI_QUEUE};
    for (int i = 0; i < waiter_count && dustpan_get_stats(&stats); i++)
        if (waiters[i])
            syscall(SYS_rt_tgsigqueueinfo, getpid(), waiters[i], DUSTPAN_SIGNAL, &info);
}

static void *repeat_timed_wait(void *argument)
{
    const struct timed_wait *row = argument;
    void *slots[SIZE_KINDS];
    make_all(slots, SIZE_KINDS);
    waiters[waiter_count++] = gettid();
    do {
        long began = now_ms();
        errno = 0;
        bool timed_out = row->times_out();
        long took = now_ms() - began;
        if (!timed_out || took < row->ms - EARLY_MS || took > row->ms + LATE_MS) {
            complain(row->name, timed_out ? "timed out" : "was cut short", took);
            break;
        }
    } while (churning());
    check_all(slots, SIZE_KINDS);
    return NULL;
}

static void *keep_nudging(void *unused)
{
    for (; churning(); nap(WAIT_MS / 3))
        nudge_waiters();
    return unused;
}

void run_timed_waits(char **argv, const struct timed_wait *rows, int count)
{
    if (argv[1]) {
        rows += choose_row(argv, rows, count, sizeof *rows);
        count = 1;
    }
    expect(count <= MAX_ROWS);
    pthread_t churner = start_churn(), nudger = start(keep_nudging, NULL), threads[MAX_ROWS];
    for (int i = 0; i < count; i++)
        threads[i] = start(repeat_timed_wait, (void *)&rows[i]);
    repeat_timed_wait((void *)rows);
    for (int i = 0; i < count; i++)
        join(threads[i]);
    join(nudger);
    join(churner);
    if (failures)
        fail("%d waits were disturbed", failures);
}

static void *wait_for_release(void *argument)
{
    const struct endless_wait *row = argument;
    void *slots[SIZE_KINDS];
    make_all(slots, SIZE_KINDS);
    waiters[waiter_count++] = gettid();
    meet();
    long began = now_ms();
    errno = 0;
    if (!row->block() || !released)
        complain(row->name, released ? "failed" : "was cut short", now_ms() - began);
    check_all(slots, SIZE_KINDS);
    return NULL;
}

void run_endless_waits(char **argv, const struct endless_wait *rows, int count)
{
    if (argv[1]) {
        rows += choose_row(argv, rows, count, sizeof *rows);
        count = 1;
    }
    expect(count <= MAX_ROWS);
    pthread_t threads[MAX_ROWS];
    gather(count + 1);
    for (int i = 0; i < count; i++)
        threads[i] = start(wait_for_release, (void *)&rows[i]);
    meet();
    nap(100);
    nudge_waiters();
    churn();
    nudge_waiters();
    nap(20);
    released = true;
    for (int i = 0; i < count && !failures; i++) {
        rows[i].release(threads[i]);
        join(threads[i]);
    }
    if (failures)
        fail("%d waits were disturbed", failures);
}
