#include "scan/tracking/cards.h"

#include "heap/declarations.h"
#include "heap/os/clock.h"
#include "heap/sweep.h"
#include "scan/mark/mark.h"
#include "scan/tracking/barrier.h"

#include <string.h>

#define UNIT_PAGES (UNIT_BYTES / PAGE_BYTES)
enum { UNITS_PER_LOOK = 16 };

typedef uint16_t unit_cards;
static_assert(sizeof(unit_cards) * 8 == UNIT_PAGES, "a bit for each page");

static struct area table = {.limit = UNIT_LIMIT * sizeof(unit_cards)};
static struct area runs = {.limit = UNIT_LIMIT * sizeof(struct range)};
static size_t pages_reported;
static size_t pages_faulted;

static unit_cards *cards(void)
{
    return (unit_cards *)table.bytes;
}

static void set_cards(struct range written)
{
    for (uintptr_t at = written.start; at < written.end;) {
        size_t first = at % UNIT_BYTES / PAGE_BYTES;
        size_t count = size_min(UNIT_PAGES - first, (written.end - at) / PAGE_BYTES);
        cards()[heap_unit_of(at)] |= (unit_cards)(((1u << count) - 1) << first);
        /* Younger spans were never protected, so their pages took no fault. */
        if (SPAN_TABLE[load_relaxed(&HEAD_TABLE[heap_unit_of(at)])].age >= heap_settings.tenure_age)
            pages_faulted += count;
        at += count * PAGE_BYTES;
        pages_reported += count;
    }
}

bool cards_refresh(bool (*wanted)(struct span *span), size_t *written_pages)
{
    /* The runs are listed first, so that the barrier is sure to cover all of them. */
    size_t count = 0;
    FOR_EACH_SPAN(span) {
        if (!wanted(span))
            continue;
        if (!area_ensure(&runs, (count + 1) * sizeof(struct range)))
            return false;
        struct range *next = (struct range *)runs.bytes + count;
        if (count && next[-1].end == span->start)
            next--;
        else
            next->start = span->start, count++;
        next->end = span->start + span_bytes(span);
    }
    if (!area_ensure(&table, range_bytes(heap_addresses()) / UNIT_BYTES * sizeof(unit_cards)))
        return false;
    barrier_cover_heap();
    pages_reported = pages_faulted = 0;
    for (size_t at = 0; at < count; at++)
        barrier_take_written(((struct range *)runs.bytes)[at], set_cards);
    *written_pages = pages_reported;
    return true;
}

size_t cards_faulted_pages(void)
{
    return pages_faulted;
}

void cards_untrack_except(bool (*wanted)(struct span *span))
{
    struct range gap = heap_addresses();
    uintptr_t end = gap.end;
    barrier_cover_heap();
    FOR_EACH_SPAN(span) {
        struct lock *lock = span_lock(span);
        struct range kept = {0};
        if (lock && wanted(span))
            kept = (struct range){span->start, span->start + span_bytes(span)};
        if (lock)
            lock_release(lock);
        if (kept.start) {
            barrier_lift((struct range){gap.start, kept.start});
            gap.start = kept.end;
        }
    }
    barrier_lift((struct range){gap.start, end});
}

/* Returns whether the page has allocated blocks that are unmarked. If they get marked, nobody
 * looks at the ages of what they point to. */
INLINE bool visit_page(size_t unit, size_t number, void (*visit)(struct range blocks))
{
    const struct span *span = &SPAN_TABLE[load_acquire(&HEAD_TABLE[unit])];
    uintptr_t page = heap_range.start + unit * UNIT_BYTES + number * PAGE_BYTES;
    /* The margins take in pointers that straddle the page's ends. */
    struct range range =
        range_overlap((struct range){page - GRANULE_BYTES, page + PAGE_BYTES + GRANULE_BYTES},
                      (struct range){span->start, span->start + load_acquire(&span->extent)});
    if (range_is_empty(range))
        return false;
    size_t first = (range.start - span->start) * span->reciprocal >> RECIPROCAL_SHIFT;
    size_t last = (range.end - 1 - span->start) * span->reciprocal >> RECIPROCAL_SHIFT;
    bool has_unmarked = false;
    for (size_t word = first / 64; word <= last / 64; word++) {
        uint64_t slots = span_word_allocated(span, word);
        slots &= word == first / 64 ? -slot_bit(first) : UINT64_MAX;
        slots &= word == last / 64 ? 2 * slot_bit(last) - 1 : UINT64_MAX;
        uint64_t marked = slots & span->bits[word].marked;
        has_unmarked |= marked != slots;
        marked &= ~span_word_pointer_free(span, word);
        while (marked)
            visit(range_overlap(span_take_run(span, word, &marked), range));
    }
    return has_unmarked;
}

/* Where ages do not matter, queueing leaves the scan to the drain, with its threads and deadline.
 */
static void scan_blocks(struct range blocks)
{
    if (mark_leader.young_age)
        marker_scan(&mark_leader, (void *)blocks.start, range_bytes(blocks));
    else
        marker_push(&mark_leader, &mark_leader.ranges,
                    (union work){.start = blocks.start, .bytes = range_bytes(blocks)});
}

static size_t covered_units(void)
{
    return size_min(table.mapped / sizeof(unit_cards), range_bytes(heap_addresses()) / UNIT_BYTES);
}

static void scan_unit(size_t unit)
{
    unit_cards kept = 0;
    FOR_EACH_BIT(page, cards()[unit]) {
        mark_leader.saw_young = false;
        bool has_unmarked = visit_page(unit, page, scan_blocks);
        if (mark_leader.saw_young || (has_unmarked && mark_leader.young_age))
            kept |= (unit_cards)(1u << page);
    }
    cards()[unit] = kept;
}

bool cards_scan(uint8_t young_age, uint64_t deadline)
{
    mark_leader.young_age = young_age;
    size_t units = covered_units();
    for (size_t unit = 0, scanned = 0; unit < units; unit++) {
        if (!cards()[unit])
            continue;
        scan_unit(unit);
        if (++scanned % UNITS_PER_LOOK == 0 && deadline != FOREVER && clock_now() > deadline)
            return false;
    }
    return true;
}

void cards_visit_marked(void (*visit)(struct range blocks))
{
    for (size_t unit = 0; unit < covered_units(); unit++)
        FOR_EACH_BIT(page, cards()[unit])
            visit_page(unit, page, visit);
}

void cards_clear(void)
{
    if (table.mapped)
        memset(table.bytes, 0, table.mapped);
}
