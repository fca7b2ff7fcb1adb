/* Threads are cancelled during churn, only where POSIX allows it, and their clean-up handlers
 * find their blocks intact. */
#include "tests/support/case.h"

#include <poll.h>
#include <semaphore.h>

static int silent[2];
static _Atomic int cleaned;
static _Atomic bool waiting;

static void in_read(void)
{
    (void)!read(silent[0], &(char){0}, 1);
}

static void in_sleep(void)
{
    sleep(100);
}

static void in_poll(void)
{
    poll(NULL, 0, -1);
}

static void in_sem_wait(void)
{
    sem_t empty;
    sem_init(&empty, 0, 0);
    sem_wait(&empty);
}

static void in_cond_wait(void)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&mutex);
    for (;;)
        pthread_cond_wait(&never, &mutex);
}

static void asynchronously(void)
{
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL); /* NOLINT(cert-pos47-c) */
    for (;;)
        keep(NULL);
}

static void (*const waits[])(void) = {in_read,     in_sleep,     in_poll,
                                      in_sem_wait, in_cond_wait, asynchronously};

/* Runs for long enough to meet collections after the wait was abandoned. */
static void clean_up(void *slots)
{
    void *fresh[SIZE_KINDS];
    make_all(fresh, SIZE_KINDS);
    leak(2);
    check_all(fresh, SIZE_KINDS);
    check_all(slots, SIZE_KINDS);
    cleaned++;
}

static void *wait_for_cancel(void *which)
{
    void *slots[SIZE_KINDS];
    make_all(slots, SIZE_KINDS);
    pthread_cleanup_push(clean_up, slots);
    waiting = true;
    waits[(intptr_t)which]();
    pthread_cleanup_pop(0);
    return NULL;
}

/* malloc is not a cancellation point, even when it collects. */
static void *allocate_while_cancelled(void *survived)
{
    pthread_cancel(pthread_self());
    leak(128);
    *(bool *)survived = true;
    pthread_testcancel();
    return NULL;
}

int main(void)
{
    bool survived = false;
    expect(join(start(allocate_while_cancelled, &survived)) == PTHREAD_CANCELED && survived);
    expect(pipe(silent) == 0);
    pthread_t churner = start_churn();
    for (intptr_t round = 0; churning() || round < COUNT(waits); round++) {
        waiting = false;
        pthread_t thread = start(wait_for_cancel, (void *)(round % COUNT(waits)));
        do
            nap(10);
        while (!waiting);
        expect(pthread_cancel(thread) == 0 && join(thread) == PTHREAD_CANCELED);
        expect(cleaned == round + 1);
    }
    join(churner);
}
