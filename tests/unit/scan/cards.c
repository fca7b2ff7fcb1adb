#include "scan/tracking/cards.h"
#include "scan/mark/filter.h"
#include "scan/mark/mark.h"
#include "scan/tracking/barrier.h"
#include "tests/unit/support/fixture.h"

#include <unistd.h>

#define OLD_BYTES (256 * KIB)

static char *old;

static bool is_old(struct span *span)
{
    return span->age >= heap_settings.tenure_age;
}

static size_t refresh(void)
{
    size_t pages;
    assert_true(cards_refresh(is_old, &pages));
    return pages;
}

static void start_with_clean_old_block(void)
{
    fixture_start();
    old = memset(take(OLD_BYTES), 0, OLD_BYTES);
    collect_from(&(void *){old}, 1);
    const char *lack = barrier_open();
    if (lack)
        unit_skip(lack);
    refresh();
    cards_clear();
    assert_int_equal(refresh(), 0);
}

static bool cards_lead_to(void *young, uint8_t young_age)
{
    mark_clear_span(block_of(young).span);
    assert_true(cards_scan(young_age, FOREVER));
    marker_step(&mark_leader, SIZE_MAX, false);
    return is_marked(young);
}

TEST(cards_find_a_pointer_written_across_two_pages)
{
    start_with_clean_old_block();
    void *young = take(40);
    for (size_t before = 0; before <= sizeof young; before++)
        for (size_t last = 0; last < FILTER_POINTER_BYTES; last++) {
            /* Only the page of the byte that comes last is seen to be written. */
            char *place = memcpy(old + UNIT_BYTES - before, &young, sizeof young);
            refresh();
            cards_clear();
            *(volatile char *)(place + last) = place[last];
            assert_int_equal(refresh(), 1);
            assert_true(cards_lead_to(young, 0));
            memset(place, 0, sizeof young);
        }
}

TEST(cards_see_writes_by_the_kernel)
{
    start_with_clean_old_block();
    void *young = take(40);
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], &young, sizeof young), sizeof young);
    assert_int_equal(read(ends[0], old + 100 * KIB, sizeof young), sizeof young);
    assert_int_equal(refresh(), 1);
    assert_true(cards_lead_to(young, 0));
}

TEST(cards_stay_set_while_they_lead_to_the_young)
{
    start_with_clean_old_block();
    void *young = *(void **)old = take(40);
    refresh();
    assert_true(cards_lead_to(young, 1));
    assert_int_equal(refresh(), 0);
    assert_true(cards_lead_to(young, 1));
    block_of(young).span->age = 1;
    assert_true(cards_lead_to(young, 1));
    assert_false(cards_lead_to(young, 1));
}

TEST(cards_are_all_set_when_the_barrier_is_lost)
{
    start_with_clean_old_block();
    barrier_forget();
    void *young = *(void **)old = take(40);
    assert_true(refresh() >= OLD_BYTES / PAGE_BYTES);
    assert_true(cards_lead_to(young, 0));
}
