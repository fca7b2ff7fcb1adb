#include "heap/os/memory.h"
#include "tests/unit/support/unit.h"

TEST(memory_pieces_are_zero_aligned_and_apart)
{
    struct {
        char *start;
        size_t bytes;
    } pieces[250];
    for (size_t at = 0; at < COUNT_OF(pieces); at++) {
        size_t bytes = at % 5 ? 1 + random_below(1 << random_below(19)) : (1 + at) * PAGE_BYTES / 5;
        bytes = at % 10 ? bytes : align_up(bytes, PAGE_BYTES);
        char *start = memory_take(bytes);
        assert_in_range((uintptr_t)start, META_START, META_END - bytes);
        assert_int_equal((uintptr_t)start % (bytes % PAGE_BYTES ? 64 : PAGE_BYTES), 0);
        assert_true(bytes_all_are(start, bytes, 0));
        pieces[at].start = memset(start, (int)at + 1, bytes);
        pieces[at].bytes = bytes;
    }
    for (size_t at = 0; at < COUNT_OF(pieces); at++)
        assert_true(bytes_all_are(pieces[at].start, pieces[at].bytes, (int)at + 1));
}

TEST(memory_areas_grow_in_place_up_to_their_limit)
{
    struct area area = {.limit = 2 * MIB};
    assert_true(area_ensure(&area, 100));
    char *start = memset(area.bytes, 1, 100);
    assert_true(area_ensure(&area, 2 * MIB));
    assert_false(area_ensure(&area, 2 * MIB + 1));
    assert_ptr_equal(area.bytes, start);
    memset(start + MIB, 2, MIB);
    area_shrink(&area, 100);
    assert_true(area_ensure(&area, 2 * MIB));
    assert_true(bytes_all_are(start, 100, 1) && bytes_all_are(start + MIB, MIB, 0));
}
