/* Blocks pass freely between malloc, its __libc_ names, and the C library's own callers. */
#include "tests/support/case.h"

#include <malloc.h>

__typeof__(malloc) __libc_malloc, __libc_valloc, __libc_pvalloc;
__typeof__(calloc) __libc_calloc, __libc_memalign;
__typeof__(realloc) __libc_realloc;
__typeof__(free) __libc_free;

static void *allocate(int id)
{
    size_t size = size_of(id);
    switch (id % 7) {
    case 0:
        return __libc_malloc(size);
    case 1:
        return __libc_calloc(size, 1);
    case 2:
        return __libc_memalign(128, size);
    case 3:
        return __libc_valloc(size);
    case 4:
        return __libc_pvalloc(size);
    case 5:
        return __libc_realloc(strdup("text"), size);
    default:
        return reallocarray(NULL, size, 1);
    }
}

int main(void)
{
    void **slots = __libc_calloc(BLOCKS, sizeof *slots);
    for (int id = 0; id < BLOCKS; id++)
        slots[id] = fill(allocate(id), size_of(id), id);
    for (int id = 0; id < 200 * 63; id++)
        fill(allocate(id), size_of(id), id);
    churn();
    for (int id = 0; id < BLOCKS; id++) {
        expect(malloc_usable_size(slots[id]) >= size_of(id));
        check(slots[id] = (id % 2 ? realloc : __libc_realloc)(slots[id], 2 * size_of(id)), id);
        (id % 4 < 2 ? free : __libc_free)(slots[id]);
    }
}
