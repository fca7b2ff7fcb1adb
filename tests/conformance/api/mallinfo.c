/* mallinfo2 follows allocation and free; mallopt and malloc_trim succeed and harm nothing. */
#include "tests/support/case.h"
#include <malloc.h>

static size_t in_use(void)
{
    struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
}

int main(void)
{
    static void *slots[BLOCKS], *bulk[16384];
    expect(mallopt(M_MMAP_THRESHOLD, MB) == 1 && mallopt(M_TRIM_THRESHOLD, MB) == 1);
    expect(mallopt(M_TOP_PAD, MB) == 1 && mallopt(M_ARENA_MAX, 2) == 1);
    size_t before = in_use();
    for (int i = 0; i < COUNT(bulk); i++)
        bulk[i] = fill(malloc(PAGE), PAGE, i);
    size_t full = in_use();
    if (full < before + 48 * MB)
        fail("mallinfo2 went from %zu to %zu bytes in use over 64 MB of malloc", before, full);
    for (int i = 0; i < COUNT(bulk); i++)
        free(bulk[i]);
    if (in_use() > full - 48 * MB)
        fail("mallinfo2 went from %zu to %zu bytes in use over 64 MB of free", full, in_use());

    make_all(slots, BLOCKS);
    for (int round = 0; round < 4; round++) {
        int released = malloc_trim(round * MB);
        expect(released == 0 || released == 1);
        leak(64);
        check_all(slots, BLOCKS);
    }
}
