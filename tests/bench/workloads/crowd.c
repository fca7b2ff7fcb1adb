/* Threads that each replace short chains in a table of their own. The allocations and the live
 * heap are the same in all, however many threads share them.
 *
 *   crowd [THREADS] */
#include "tests/bench/workloads/chain.h"

#include <pthread.h>

enum { CHAINS = 1 << 14, CHAIN_LENGTH = 16, ROUNDS = 256 };

struct worker {
    pthread_t thread;
    size_t chain_count;
    uint64_t checksum;
};

static pthread_barrier_t start;

static void *work(void *argument)
{
    struct worker *self = argument;
    struct record **chains = or_exit(calloc(self->chain_count, sizeof(struct record *)));
    uint64_t checksum = 0;
    pthread_barrier_wait(&start);
    for (unsigned round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < self->chain_count; i++) {
            checksum += chain_free(chains[i]);
            chains[i] = chain_new(CHAIN_LENGTH, round);
        }
    }
    for (size_t i = 0; i < self->chain_count; i++)
        checksum += chain_free(chains[i]);
    free((void *)chains);
    self->checksum = checksum;
    return NULL;
}

int main(int argc, char **argv)
{
    unsigned count = number_given(argc, argv, 1, 2);
    struct worker *workers = or_exit(calloc(count, sizeof *workers));
    pthread_barrier_init(&start, NULL, count);
    for (unsigned i = 0; i < count; i++) {
        workers[i].chain_count = CHAINS / count;
        int failure = pthread_create(&workers[i].thread, NULL, work, &workers[i]);
        if (failure != 0)
            error(1, failure, "pthread_create");
    }
    uint64_t checksum = 0;
    for (unsigned i = 0; i < count; i++) {
        pthread_join(workers[i].thread, NULL);
        checksum += workers[i].checksum;
    }
    free(workers);
    print_checksum(checksum);
    return 0;
}
