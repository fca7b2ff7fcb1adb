/* One thread makes garbage, and times its stalls, while a thousand wait as a server's do. */
#include "tests/bench/workloads/chain.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

enum { THREADS = 1000, STACK_BYTES = 256 << 10, CHAINS = 500000, CHAIN_LENGTH = 16 };

/* The threads wake when main closes the pipe and reaches the second barrier. */
static int wake_pipe[2];
static pthread_barrier_t started, finished;

struct waiter {
    pthread_t thread;
    uint64_t serial;
    uint64_t checksum;
};

static void *wait_idly(void *argument)
{
    struct waiter *self = argument;
    struct record *held = chain_new(CHAIN_LENGTH, self->serial);
    pthread_barrier_wait(&started);

    /* A third each wait in read, in poll and on a futex. bdwgc interrupts poll. */
    char byte;
    struct pollfd readable = {.fd = wake_pipe[0], .events = POLLIN};
    if (self->serial % 3 == 0)
        TEMP_FAILURE_RETRY(read(wake_pipe[0], &byte, 1));
    else if (self->serial % 3 == 1)
        TEMP_FAILURE_RETRY(poll(&readable, 1, -1));
    pthread_barrier_wait(&finished);

    self->checksum = chain_free(held);
    return NULL;
}

static void start_waiters(struct waiter *waiters)
{
    if (pipe(wake_pipe) != 0)
        error(1, errno, "pipe");
    pthread_barrier_init(&started, NULL, THREADS + 1);
    pthread_barrier_init(&finished, NULL, THREADS + 1);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    for (unsigned i = 0; i < THREADS; i++) {
        waiters[i].serial = i;
        int failure = pthread_create(&waiters[i].thread, &attributes, wait_idly, &waiters[i]);
        if (failure != 0)
            error(1, failure, "pthread_create");
    }
    pthread_barrier_wait(&started);
    usleep(100000); /* lets each reach its wait */
}

int main(void)
{
    static struct waiter waiters[THREADS];
    start_waiters(waiters);

    struct stall_clock stalls = {0};
    uint64_t checksum = 0;
    for (unsigned i = 0; i < CHAINS; i++) {
        checksum += chain_free(chain_new(CHAIN_LENGTH, i));
        stall_tick(&stalls);
    }

    close(wake_pipe[1]);
    pthread_barrier_wait(&finished);
    for (unsigned i = 0; i < THREADS; i++) {
        pthread_join(waiters[i].thread, NULL);
        checksum += waiters[i].checksum;
    }
    print_checksum(checksum);
    stall_print(&stalls);
    return 0;
}
