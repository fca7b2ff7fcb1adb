/* Fills 256 MB and lets go of it. Its resident size must come down as it goes on working. */
#include "tests/support/case.h"

#include <malloc.h>

#define TOTAL (256 * MB)

static const struct row {
    const char *name;
    size_t size;
    enum { FREED, FREED_BY_ANOTHER_THREAD, TRIMMED, LEAKED } fate;
} rows[] = {
    {"small_freed", 1000, FREED},     {"large_freed", 200000, FREED},
    {"huge_freed", 64 * MB, FREED},   {"freed_by_another_thread", 1000, FREED_BY_ANOTHER_THREAD},
    {"trimmed", 1000, TRIMMED},       {"small_leaked", 1000, LEAKED},
    {"large_leaked", 200000, LEAKED},
};

static void *blocks[TOTAL / 1000];

static void *free_all(void *unused)
{
    for (int i = 0; i < COUNT(blocks); i++)
        free(blocks[i]);
    return unused;
}

int main(int argc, char **argv)
{
    const struct row *row = CHOOSE(rows, argv);
    for (size_t i = 0; i < TOTAL / row->size; i++)
        blocks[i] = fill(malloc(row->size), row->size, 0);
    expect(status_bytes("VmRSS") > TOTAL * 9 / 10);
    if (row->fate == FREED_BY_ANOTHER_THREAD)
        join(start(free_all, NULL));
    else if (row->fate != LEAKED)
        free_all(NULL);
    explicit_bzero(blocks, sizeof blocks);
    if (row->fate == TRIMMED)
        expect(malloc_trim(0) == 1);

    for (int round = 0; status_bytes("VmRSS") > TOTAL / 4; round++) {
        if (round == 1000 || row->fate == TRIMMED)
            fail("%zu MB are still resident", status_bytes("VmRSS") / MB);
        for (int i = 0; i < 1000; i++)
            free(make(i % 8));
        if (row->fate == LEAKED)
            leak(2);
        else
            nap(10);
    }
}
