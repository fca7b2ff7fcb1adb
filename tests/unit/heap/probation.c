#include "heap/probation.h"
#include "tests/unit/support/fixture.h"

enum { BATCH_BLOCKS = 1000, REQUEST_BYTES = 100 };

#define BATCH_BYTES ((size_t)BATCH_BLOCKS * REQUEST_BYTES)

struct batch {
    char *blocks[BATCH_BLOCKS];
};

static void start_with_budget(size_t bytes)
{
    heap_settings.probation_bytes = bytes;
    fixture_start();
}

static void collect(void *root)
{
    collect_from(&root, 1);
}

static struct batch leak_and_collect(void)
{
    struct batch batch;
    for (size_t at = 0; at < BATCH_BLOCKS; at++)
        batch.blocks[at] = memset(take(REQUEST_BYTES), 7, REQUEST_BYTES);
    collect(NULL);
    return batch;
}

static size_t count_intact(const struct batch *batch)
{
    size_t count = 0;
    for (size_t at = 0; at < BATCH_BLOCKS; at++)
        count +=
            is_allocated(batch->blocks[at]) && bytes_all_are(batch->blocks[at], REQUEST_BYTES, 7);
    return count;
}

TEST(probation_waits_for_a_second_collection)
{
    start_with_budget(1);
    struct batch batch = leak_and_collect();
    assert_int_equal(count_intact(&batch), BATCH_BLOCKS);
    assert_true(heap_usage.held_bytes >= BATCH_BYTES);
    assert_int_equal(heap_usage.reclaimed_bytes, 0);
    collect(NULL);
    assert_int_equal(count_intact(&batch), 0);
    assert_int_equal(heap_usage.held_bytes, 0);
    assert_int_equal(heap_usage.reclaimed_bytes, heap_usage.garbage_bytes);
}

TEST(probation_releases_the_oldest_once_past_its_budget)
{
    start_with_budget(BATCH_BYTES * 5 / 2);
    struct batch oldest = leak_and_collect();
    struct batch middle = leak_and_collect();
    collect(NULL);
    assert_int_equal(count_intact(&oldest), BATCH_BLOCKS);
    struct batch newest = leak_and_collect();
    assert_int_equal(count_intact(&oldest), 0);
    assert_int_equal(count_intact(&middle), BATCH_BLOCKS);
    assert_int_equal(count_intact(&newest), BATCH_BLOCKS);
}

TEST(probation_rescues_just_the_block_that_reappears)
{
    start_with_budget(1);
    struct batch batch = leak_and_collect();
    for (int round = 0; round < 3; round++)
        collect(batch.blocks[500]);
    assert_int_equal(count_intact(&batch), 1);
    assert_true(is_allocated(batch.blocks[500]));
    give(batch.blocks[500]);
    assert_false(probation_spares_any());
}

static void assert_only_its_class_is_spared(const struct batch *batch, size_t intact)
{
    assert_true(probation_spares(size_class_of(REQUEST_BYTES)));
    void *other = take(10 * REQUEST_BYTES);
    for (int round = 0; round < 3; round++)
        collect(NULL);
    assert_int_equal(count_intact(batch), intact);
    assert_false(is_allocated(other));
    assert_int_equal(heap_usage.held_bytes, 0);
}

TEST(probation_catches_a_late_free)
{
    start_with_budget(1);
    struct batch batch = leak_and_collect();
    assert_prints(give, batch.blocks[BATCH_BLOCKS - 1], "hides pointers");
    assert_only_its_class_is_spared(&batch, BATCH_BLOCKS - 1);
}

TEST(probation_catches_a_late_write)
{
    start_with_budget(1);
    struct batch batch = leak_and_collect();
    batch.blocks[BATCH_BLOCKS - 1][REQUEST_BYTES - 1] ^= 1;
    assert_prints(collect, NULL, "hides pointers");
    assert_only_its_class_is_spared(&batch, BATCH_BLOCKS - 1);
}

TEST(probation_bounds_the_units_that_aligned_blocks_take)
{
    start_with_budget(MIB);
    for (int round = 0; round < 50; round++) {
        for (int count = 0; count < 10; count++)
            take_request((struct request){.bytes = 16, .alignment = 2 * UNIT_BYTES});
        collect(NULL);
    }
    assert_in_range(heap_usage.bytes, 1, 4 * MIB);
}
