#include "heap/sweep.h"
#include "tests/unit/support/fixture.h"

enum { BLOCK_COUNT = 10000, SLOT_BYTES = 112 };

static void *blocks[BLOCK_COUNT];
static void *roots[BLOCK_COUNT];

/* Roots every third block, and returns how many are left. */
static size_t take_mostly_garbage(void)
{
    size_t garbage = 0;
    for (size_t at = 0; at < BLOCK_COUNT; at++) {
        blocks[at] = take(SLOT_BYTES - 1);
        roots[at] = at % 3 ? NULL : blocks[at];
        garbage += !roots[at];
    }
    return garbage;
}

TEST(sweep_frees_exactly_what_is_unmarked)
{
    fixture_start();
    size_t garbage = take_mostly_garbage();
    collect_from(roots, BLOCK_COUNT);
    for (size_t at = 0; at < BLOCK_COUNT; at++)
        assert_int_equal(is_allocated(blocks[at]), roots[at] != NULL);
    assert_int_equal(heap_usage.reclaimed_bytes, garbage * SLOT_BYTES);
    take(MIB);
    collect_from(NULL, 0);
    local_heap_flush(local_heap);
    assert_int_equal(heap_usage.bytes, 0);
}

TEST(sweep_spares_what_is_allocated_after_the_mark)
{
    fixture_start();
    take_mostly_garbage();
    for (size_t at = 1; at < BLOCK_COUNT; at += 3)
        give(blocks[at]);
    mark_from(roots, BLOCK_COUNT);
    sweep_begin(SWEEP_ALL);
    for (size_t at = 0; at < BLOCK_COUNT; at++)
        blocks[at] = take(at ? SLOT_BYTES - 1 : MIB);
    sweep_all();
    for (size_t at = 0; at < BLOCK_COUNT; at++)
        assert_true(is_allocated(blocks[at]));
}

TEST(sweep_promotes_by_age_or_at_once)
{
    fixture_start();
    heap_settings.tenure_age = 3;
    void *survivor = take(100);
    for (size_t minors = 1; minors <= 5; minors++) {
        mark_from(&survivor, 1);
        sweep_begin(SWEEP_YOUNG);
        sweep_all();
        assert_int_equal(block_of(survivor).span->age, size_min(minors, 3));
    }
    survivor = take(1000);
    assert_int_equal(block_of(survivor).span->age, 0);
    collect_from(&survivor, 1);
    assert_int_equal(block_of(survivor).span->age, 3);
}

TEST(sweep_of_the_young_finds_garbage_born_in_old_spans)
{
    fixture_start();
    take_mostly_garbage();
    local_heap_flush(local_heap);
    collect_from(roots, BLOCK_COUNT);
    void *newcomer = take(SLOT_BYTES - 1);
    assert_int_equal(block_of(newcomer).span->age, heap_settings.tenure_age);
    local_heap_flush(local_heap);
    sweep_begin(SWEEP_YOUNG);
    sweep_all();
    assert_false(is_allocated(newcomer));
    assert_true(is_allocated(roots[0]));
}

TEST(sweep_after_an_abandoned_mark_frees_nothing)
{
    fixture_start();
    take_mostly_garbage();
    heap_settings.spans_frozen = true;
    size_t bytes = heap_usage.bytes;
    for (size_t at = 0; at < BLOCK_COUNT / 2; at++)
        give(blocks[at]);
    assert_int_equal(heap_usage.bytes, bytes);
    heap_settings.spans_frozen = false;
    sweep_begin_review();
    sweep_all();
    assert_true(heap_usage.bytes < bytes / 3 * 2);
    for (size_t at = BLOCK_COUNT / 2; at < BLOCK_COUNT; at++)
        assert_true(is_allocated(blocks[at]));
}
