/* The address of a live zero-size block is never handed out again. */
#include "tests/support/case.h"

static void *slots[BLOCKS];

static int compare(const void *a, const void *b)
{
    uintptr_t left = *(const uintptr_t *)a, right = *(const uintptr_t *)b;
    return (left > right) - (left < right);
}

int main(void)
{
    for (int id = 0; id < BLOCKS; id++)
        expect((slots[id] = malloc(0)) && malloc(0));
    qsort(slots, BLOCKS, sizeof *slots, compare);
    for (int id = 1; id < BLOCKS; id++)
        expect(slots[id] != slots[id - 1]);
    for (int round = 0; round < 16; round++) {
        leak(16);
        for (int i = 0; i < 200000; i++) {
            void *block = malloc(i % 2);
            if (bsearch(&block, slots, BLOCKS, sizeof *slots, compare))
                fail("malloc(%d) returned a live zero-size block", i % 2);
        }
    }
    for (int id = 0; id < BLOCKS; id++)
        free(slots[id]);
}
