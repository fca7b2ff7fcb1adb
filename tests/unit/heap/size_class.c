#include "tests/unit/support/fixture.h"

static unsigned first_class_holding(size_t request, size_t alignment)
{
    unsigned size_class = 0;
    while (size_class < CLASS_COUNT && (size_class_slot_bytes(size_class) <= request ||
                                        size_class_slot_bytes(size_class) % alignment))
        size_class++;
    return size_class;
}

TEST(size_class_is_the_smallest_with_a_byte_to_spare)
{
    size_class_start();
    for (size_t request = 0; request < LARGE_REQUEST_BYTES + PAGE_BYTES; request++) {
        assert_int_equal(size_class_of(request), first_class_holding(request, GRANULE_BYTES));
        if (request < NARROW_REQUEST_LIMIT)
            assert_int_equal(size_class_table[request / GRANULE_BYTES], size_class_of(request));
    }
    assert_int_equal(size_class_of(SIZE_MAX), CLASS_LARGE);
}

TEST(size_class_wastes_at_most_a_quarter)
{
    for (size_t request = 0; request < LARGE_REQUEST_BYTES; request++)
        assert_in_range(size_class_slot_bytes(size_class_of(request)) - request, 1,
                        size_max(GRANULE_BYTES, request / 4));
}

TEST(size_class_honours_every_alignment)
{
    for (size_t alignment = 1; alignment <= MIB; alignment *= 2)
        for (size_t end = GRANULE_BYTES; end <= LARGE_REQUEST_BYTES; end += GRANULE_BYTES)
            for (size_t request = end - 1; request <= end; request++)
                assert_int_equal(size_class_aligned(request, alignment),
                                 first_class_holding(request, alignment));
}
