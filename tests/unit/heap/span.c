#include "heap/unit_pool.h"
#include "tests/unit/support/fixture.h"

TEST(span_finds_the_slot_of_every_byte_of_every_class)
{
    fixture_start();
    for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++) {
        size_t slot_bytes = size_class_slot_bytes(size_class);
        struct span *span = block_of(take(slot_bytes - 1)).span;
        size_t slots = span_bytes(span) / slot_bytes;
        assert_int_equal(span_count_free(span), slots - 1);
        for (size_t offset = 0; offset < span_bytes(span); offset++) {
            struct block block;
            bool found = block_find(span->start + offset, &block);
            if (found != (offset / slot_bytes < slots) ||
                (found && (block.span != span || block.slot != offset / slot_bytes)))
                fail_msg("offset %zu among slots of %zu bytes", offset, slot_bytes);
        }
    }
}

TEST(span_runs_cover_exactly_the_set_bits)
{
    const struct span span = {.start = HEAP_START, .slot_bytes = 48};
    for (int round = 0; round < 1000; round++) {
        uint64_t wanted = round == 0 ? UINT64_MAX : random_word() | random_word() << 32;
        uint64_t covered = 0;
        uintptr_t last_end = 0;
        for (uint64_t left = wanted; left;) {
            struct range run = span_take_run(&span, 2, &left);
            assert_true(run.start > last_end);
            assert_int_equal((run.start - HEAP_START) / 48 / 64, 2);
            for (uintptr_t at = run.start; at < run.end; at += 48)
                covered |= slot_bit((at - HEAP_START) / 48);
            last_end = run.end;
        }
        assert_int_equal(covered, wanted);
    }
}

TEST(span_leaves_no_trace_when_its_units_are_reused)
{
    fixture_start();
    char *wide = take(20000);
    mark_from(&(void *){wide}, 1);
    give(wide);
    local_heap_flush(local_heap);
    assert_null(span_next(NULL));
    assert_int_equal(heap_usage.bytes, 0);

    assert_ptr_equal(take(8), wide);
    struct block block;
    for (size_t unit = 1; unit < WIDE_SPAN_UNITS; unit++)
        assert_false(block_find((uintptr_t)wide + unit * UNIT_BYTES, &block));
    assert_false(is_marked(take(20000)));
}

TEST(unit_pool_hands_out_disjoint_runs_and_knows_which_are_zero)
{
    fixture_start();
    struct {
        char *start;
        size_t count;
    } runs[100] = {0};
    size_t reused = 0;
    for (int round = 0; round < 3000; round++) {
        size_t at = random_below(COUNT_OF(runs));
        if (runs[at].start) {
            for (size_t unit = 0; unit < runs[at].count; unit++)
                assert_int_equal(runs[at].start[unit * UNIT_BYTES], at + 1);
            unit_pool_give((uintptr_t)runs[at].start, runs[at].count);
        }
        if (round % 50 == 0)
            unit_pool_purge(random_below(MIB));
        bool zero;
        size_t count = runs[at].count = random_below(2) ? 1 : WIDE_SPAN_UNITS;
        char *start = runs[at].start = (char *)unit_pool_take(count, false, &zero);
        assert_true(heap_has((uintptr_t)start));
        assert_int_equal((uintptr_t)start % (count * UNIT_BYTES), 0);
        reused += !zero;
        for (size_t unit = 0; unit < count; unit++) {
            assert_true(!zero || start[unit * UNIT_BYTES] == 0);
            start[unit * UNIT_BYTES] = (char)(at + 1);
        }
    }
    assert_true(reused > 2000);
    assert_true(heap_range.bytes <= COUNT_OF(runs) * WIDE_SPAN_UNITS * UNIT_BYTES);
}

TEST(unit_pool_returns_excess_to_the_kernel)
{
    fixture_start();
    uintptr_t units[256];
    bool zero;
    for (size_t at = 0; at < COUNT_OF(units); at++)
        memset((void *)(units[at] = unit_pool_take(1, false, &zero)), 1, UNIT_BYTES);
    for (size_t at = 0; at < COUNT_OF(units); at++)
        unit_pool_give(units[at], 1);
    size_t idle = unit_pool_idle_bytes();
    assert_in_range(idle, MIB, 4 * MIB);
    assert_int_equal(resident_bytes((void *)heap_range.start, heap_range.bytes), idle);
    assert_int_equal(unit_pool_purge(SIZE_MAX), idle);
    assert_int_equal(resident_bytes((void *)heap_range.start, heap_range.bytes), 0);
    assert_int_equal(unit_pool_take(1, false, &zero), units[0]);
    assert_true(zero);
}
