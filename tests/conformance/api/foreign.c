/* Blocks from glibc's own allocator hold the only pointers, and go back to it when freed. */
#include "tests/support/case.h"

#include <dlfcn.h>
#include <malloc.h>

static void *(*its_malloc)(size_t);

/* In a second thread, glibc serves from another arena. */
static void *exercise(void *unused)
{
    void **table = its_malloc(BLOCKS * sizeof *table);
    guard_through_churn(table);
    free(table);
    /* 540 MB in all, so the suite's limit on peak memory fails unless they are really freed. */
    for (int id = 0; id < 15000; id++) {
        void *block = fill(its_malloc(size_of(id)), size_of(id), id);
        expect(malloc_usable_size(block) >= size_of(id));
        if (id % 2)
            check(block = realloc(block, 2 * size_of(id)), id);
        free(block);
    }
    return unused;
}

int main(void)
{
    its_malloc = symbol(load_plugin("libc.so.6", RTLD_NOW), "malloc");
    exercise(NULL);
    join(start(exercise, NULL));
}
