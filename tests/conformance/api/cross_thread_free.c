/* Threads free each other's blocks during churn, and the blocks of threads that have exited. */
#include "tests/support/case.h"
#include <stdatomic.h>

enum { THREADS = 2 };
static void *_Atomic slots[BLOCKS];

static void replace(int id, void *block)
{
    if ((block = atomic_exchange(&slots[id], block))) {
        check(block, id);
        free(block);
    }
}

static void *trade(void *seed)
{
    uint64_t random = (uintptr_t)seed;
    while (churning()) {
        int id = next_random(&random) % BLOCKS;
        replace(id, make(id));
    }
    return NULL;
}

int main(void)
{
    pthread_t churner = start_churn(), threads[THREADS];
    for (intptr_t i = 0; i < THREADS; i++)
        threads[i] = start(trade, (void *)i);
    for (int i = 0; i < THREADS; i++)
        join(threads[i]);
    join(churner);
    for (int id = 0; id < BLOCKS; id++)
        replace(id, NULL);
}
