#include "tests/support/barrier.h"

void barrier_case(void (*store)(void **slot, int id))
{
    static void **old[BLOCKS];
    for (int id = 0; id < BLOCKS; id++)
        expect((old[id] = calloc(1, size_of(id))) != NULL);
    churn();
    for (int id = 0; id < BLOCKS; id++) {
        store(&old[id][size_of(id) / 8 - 1], BLOCKS + id);
        leak_between_stores(id);
    }
    churn();
    for (int id = 0; id < BLOCKS; id++)
        check(old[id][size_of(id) / 8 - 1], BLOCKS + id);
}
