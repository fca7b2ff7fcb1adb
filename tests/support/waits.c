#include "tests/support/waits.h"

enum { EARLY_MS = 10, LATE_MS = 500, MAX_ROWS = 64 };

static _Atomic int failures;
static _Atomic bool released;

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

static void *repeat_timed_wait(void *argument)
{
    const struct timed_wait *row = argument;
    void *slots[SIZE_KINDS];
    make_all(slots, SIZE_KINDS);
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

void run_timed_waits(char **argv, const struct timed_wait *rows, int count)
{
    if (argv[1]) {
        rows += choose_row(argv, rows, count, sizeof *rows);
        count = 1;
    }
    expect(count <= MAX_ROWS);
    pthread_t churner = start_churn(), threads[MAX_ROWS];
    for (int i = 0; i < count; i++)
        threads[i] = start(repeat_timed_wait, (void *)&rows[i]);
    repeat_timed_wait((void *)rows);
    for (int i = 0; i < count; i++)
        join(threads[i]);
    join(churner);
    if (failures)
        fail("%d waits were disturbed", failures);
}

static void *wait_for_release(void *argument)
{
    const struct endless_wait *row = argument;
    void *slots[SIZE_KINDS];
    make_all(slots, SIZE_KINDS);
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
    churn();
    released = true;
    for (int i = 0; i < count && !failures; i++) {
        rows[i].release(threads[i]);
        join(threads[i]);
    }
    if (failures)
        fail("%d waits were disturbed", failures);
}
