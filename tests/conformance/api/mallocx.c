/* A program linked with jemalloc mixes its extended calls with malloc and free. */
#include "tests/support/case.h"

#include <jemalloc/jemalloc.h>

static int flags_of(int id)
{
    return (id % 2 ? MALLOCX_ZERO : 0) | (id % 4 < 2 ? MALLOCX_ALIGN(512) : 0);
}

APART void *allocate(int id)
{
    size_t size = size_of(id);
    char *block = mallocx(size, flags_of(id));
    expect(block && (id % 4 >= 2 || (uintptr_t)block % 512 == 0));
    expect(id % 2 == 0 || (block[0] == 0 && memcmp(block, block + 1, size - 1) == 0));
    expect(nallocx(size, flags_of(id)) >= size && sallocx(block, 0) == nallocx(size, flags_of(id)));
    return fill(block, size, id);
}

int main(void)
{
    void **slots = mallocx(BLOCKS * sizeof *slots, MALLOCX_ZERO);
    for (int id = 0; id < BLOCKS; id++)
        slots[id] = id % 5 ? allocate(id) : make(id);
    for (int id = 0; id < 15000; id++)
        allocate(id);
    for (int id = 0; id < BLOCKS; id++) {
        size_t size = size_of(id), usable = xallocx(slots[id], size, 0, 0);
        expect(usable >= size && usable == sallocx(slots[id], 0));
        char *grown = rallocx(slots[id], 2 * usable, MALLOCX_ZERO);
        check(grown, id);
        expect(grown[usable] == 0 && memcmp(grown + usable, grown + usable + 1, usable - 1) == 0);
        if (id % 3 == 0)
            free(grown);
        else if (id % 3 == 1)
            dallocx(grown, 0);
        else
            sdallocx(grown, 2 * usable, 0);
    }
}
