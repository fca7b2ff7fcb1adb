#include "scan/policy/sizing.h"
#include "heap/os/clock.h"
#include "heap/settings.h"
#include "scan/settings.h"
#include "tests/unit/support/unit.h"

static struct sizing_facts leaky_heap(size_t live_bytes)
{
    gc_settings.time_goal = 0.05;
    return (struct sizing_facts){.live_bytes = live_bytes,
                                 .kept_bytes = live_bytes,
                                 .footprint_bytes = live_bytes,
                                 .garbage_bytes = live_bytes,
                                 .fruitful = true,
                                 .mark_time = SECOND,
                                 .run_time = SECOND,
                                 .cgroup_bytes = SIZE_MAX};
}

TEST(sizing_of_probation_follows_the_live_heap)
{
    gc_settings.probation_bytes = SIZE_MAX;
    assert_int_equal(sizing_probation(0), 8 * MIB);
    assert_int_equal(sizing_probation(GIB), GIB / 4);
    heap_settings.max_bytes = 16 * MIB;
    assert_in_range(sizing_probation(12 * MIB), 1, 2 * MIB);
    assert_int_not_equal(sizing_probation(16 * MIB), 0);
    gc_settings.probation_bytes = 123;
    assert_int_equal(sizing_probation(GIB), 123);
    heap_settings.free_ignored = true;
    assert_int_equal(sizing_probation(GIB), 0);
}

TEST(sizing_gives_costlier_marks_more_room_within_bounds)
{
    struct sizing_facts facts = leaky_heap(GIB);
    size_t first = 0;
    size_t target = 0;
    for (facts.mark_time = MICROSECOND; facts.mark_time < 100 * SECOND; facts.mark_time *= 2) {
        size_t before = target;
        target = sizing_after_major(&facts).target_bytes;
        assert_in_range(target, size_max(before, GIB + GIB / 8), 2 * GIB);
        first = first ? first : target;
    }
    assert_true(target > first);
}

TEST(sizing_backs_off_geometrically_while_nothing_is_found)
{
    int collections = 0;
    for (size_t bytes = sizing_at_start().target_bytes; bytes < 64 * GIB; collections++) {
        struct sizing_facts facts = leaky_heap(bytes);
        facts.fruitful = false;
        bytes = sizing_after_major(&facts).target_bytes;
        assert_true(collections < 30);
    }
}

TEST(sizing_respects_the_limits_and_names_them)
{
    gc_settings.min_heap_bytes = 64 * MIB;
    struct sizing_facts facts = leaky_heap(MIB);
    assert_int_equal(sizing_at_start().target_bytes, 64 * MIB);
    assert_int_equal(sizing_after_major(&facts).target_bytes, 64 * MIB);
    assert_string_equal(sizing_after_major(&facts).cause, "allocation");

    facts = leaky_heap(200 * MIB);
    heap_settings.max_bytes = 320 * MIB;
    assert_in_range(sizing_after_major(&facts).latest_bytes, 280 * MIB, 320 * MIB);
    assert_string_equal(sizing_after_major(&facts).cause, "max-heap");
    facts.cgroup_bytes = 300 * MIB;
    assert_in_range(sizing_after_major(&facts).latest_bytes, 210 * MIB, 280 * MIB);
    assert_string_equal(sizing_after_major(&facts).cause, "cgroup-limit");
}

TEST(sizing_always_leaves_room_for_headway)
{
    for (int round = 0; round < 10000; round++) {
        struct sizing_facts facts = leaky_heap(random_below((size_t)1 << random_below(38)));
        facts.kept_bytes += random_below(facts.live_bytes + 1);
        facts.footprint_bytes = facts.kept_bytes + random_below(facts.kept_bytes + 1);
        facts.root_bytes = random_below((size_t)1 << random_below(32));
        facts.run_time = random_below((size_t)1 << random_below(44));
        facts.fruitful = random_below(2);
        facts.cgroup_bytes = random_below(2) ? SIZE_MAX : random_below(4 * facts.kept_bytes + 1);
        heap_settings.max_bytes = random_below(2) ? SIZE_MAX : random_below(GIB);
        heap_settings.free_ignored = random_below(2);
        struct sizing sizing = sizing_after_major(&facts);
        assert_true(sizing.target_bytes >= facts.kept_bytes + size_max(MIB, facts.live_bytes / 16));
        assert_int_equal(sizing.headroom_bytes, sizing.target_bytes - facts.kept_bytes);
        assert_true(sizing.latest_bytes >= sizing.target_bytes);
    }
}
