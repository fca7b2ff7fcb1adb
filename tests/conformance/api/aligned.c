/* Every aligned variant honours alignments up to 64 MB, and its blocks survive, resize and free. */
#include "tests/support/case.h"
#include <malloc.h>

enum { SHIFTS = 24, VARIANTS = 3, SIZES = 3, ALL = SHIFTS * VARIANTS * SIZES };
static void *blocks[ALL];

static size_t alignment(int id)
{
    return (size_t)8 << id / (VARIANTS * SIZES);
}

static size_t size(int id)
{
    return (size_t[]){24, 4096, 140000}[id / VARIANTS % SIZES];
}

APART void *allocate(int id)
{
    void *block = NULL;
    if (id % VARIANTS == 0)
        return memalign(alignment(id), size(id));
    if (id % VARIANTS == 1)
        return aligned_alloc(alignment(id), size(id));
    return posix_memalign(&block, alignment(id), size(id)) ? NULL : block;
}

int main(void)
{
    for (int id = 0; id < ALL; id++) {
        blocks[id] = allocate(id);
        if (!blocks[id] || (uintptr_t)blocks[id] % alignment(id))
            fail("variant %d gave %p for alignment %zu", id % VARIANTS, blocks[id], alignment(id));
        fill(blocks[id], size(id), id);
    }
    void *page = fill(valloc(100), 100, 1), *whole = fill(pvalloc(100), PAGE, 2);
    expect((uintptr_t)page % PAGE == 0 && (uintptr_t)whole % PAGE == 0);
    expect(malloc_usable_size(whole) >= PAGE);
    void *untouched = blocks;
    for (size_t bad = 0; bad <= 28; bad += 4)
        expect(bad == 8 || bad == 16 || posix_memalign(&untouched, bad, 8) == EINVAL);
    expect(untouched == blocks);

    churn();
    verify(page, 100, 1);
    verify(whole, PAGE, 2);
    free(page);
    free(whole);
    for (int id = 0; id < ALL; id++) {
        void *block = id % 2 ? realloc(blocks[id], 2 * size(id)) : blocks[id];
        verify(block, size(id), id);
        free(block);
    }
}
