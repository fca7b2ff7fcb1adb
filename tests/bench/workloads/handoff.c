/* Two threads build lists, exchange them, and free each other's. */
#include "tests/bench/workloads/chain.h"

#include <pthread.h>

enum { ROUNDS = 2500, LIST_LENGTH = 4000 };

struct worker {
    struct worker *partner;
    struct record *outbox[2]; /* used in turn, so that a round needs only one barrier */
    uint64_t checksum;
};

static pthread_barrier_t exchange;

static void *work(void *argument)
{
    struct worker *self = argument;
    for (unsigned round = 0; round < ROUNDS; round++) {
        self->outbox[round % 2] = chain_new(LIST_LENGTH, round);
        pthread_barrier_wait(&exchange);
        struct record **inbox = &self->partner->outbox[round % 2];
        self->checksum += chain_free(*inbox);
        *inbox = NULL;
    }
    return NULL;
}

int main(void)
{
    static struct worker workers[2] = {{.partner = &workers[1]}, {.partner = &workers[0]}};
    pthread_barrier_init(&exchange, NULL, 2);
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, work, &workers[1]);
    if (failure != 0)
        error(1, failure, "pthread_create");
    work(&workers[0]);
    pthread_join(thread, NULL);
    print_checksum(workers[0].checksum + workers[1].checksum);
    return 0;
}
