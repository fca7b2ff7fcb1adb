/* Heaps of some size, whose footprint the policy must bound. */
#include "tests/support/case.h"

/* Loses a gigabyte, at random, from a table of 50 MB. */
static void leaking_table(void)
{
    static void *table[50000];
    uint64_t random = 1;
    for (int count = 0; count < 21 * COUNT(table); count++) {
        size_t bytes = 16 + next_random(&random) % 1968;
        size_t at = count < COUNT(table) ? (size_t)count : next_random(&random) % COUNT(table);
        table[at] = memset(malloc(bytes), 'x', bytes);
    }
    keep(table);
}

/* Earns huge pages with blocks that it fills, and then barely touches 4 GiB. */
static void dense_then_sparse(void)
{
    static char *sparse[512];
    for (int count = 0; count < 2; count++) {
        void *dense = memset(malloc(8 * MB), 1, 8 * MB);
        keep(dense);
        free(dense);
    }
    for (int at = 0; at < COUNT(sparse); at++)
        (sparse[at] = malloc(8 * MB))[4 * MB] = 1;
    keep(sparse);
}

static const struct variant rows[] = {ROW(leaking_table), ROW(dense_then_sparse)};

int main(int count, char **arguments)
{
    CHOOSE(rows, arguments)->run();
    return 0;
}
