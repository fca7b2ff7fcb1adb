/* Random operations on several heaps, against a table of the blocks that should exist. */
#include "heap/sweep.h"
#include "tests/unit/support/fixture.h"

enum { ENTRY_COUNT = 1500, HEAP_COUNT = 3, STEPS = 40000, SEEDS = 2 };

/* Filled with one byte below 0x80, so that it holds no pointer. */
static struct entry {
    char *start;
    size_t bytes;
    int fill;
} entries[ENTRY_COUNT];

static struct local_heap *heaps[HEAP_COUNT];

static size_t random_size(void)
{
    size_t kind = random_below(100);
    return random_below(kind < 60 ? 300 : kind < 90 ? 9000 : kind < 98 ? 90000 : 600000);
}

static void refill(struct entry *entry, size_t bytes)
{
    assert_true(heap_usable_bytes(block_of(entry->start)) >= bytes);
    entry->bytes = bytes;
    entry->fill = 1 + (int)random_below(0x7f);
    memset(entry->start, entry->fill, bytes);
}

static void check(const struct entry *entry)
{
    assert_true(is_allocated(entry->start));
    assert_ptr_equal(block_start(block_of(entry->start + entry->bytes)), entry->start);
    assert_true(bytes_all_are(entry->start, entry->bytes, entry->fill));
}

static void allocate(struct entry *entry)
{
    struct request request = {.bytes = random_size(), .zero = random_below(4) == 0};
    request.alignment = random_below(10) ? 0 : (size_t)1 << random_below(19);
    entry->start = request.zero || request.alignment ? take_request(request) : take(request.bytes);
    assert_int_equal((uintptr_t)entry->start % size_max(request.alignment, GRANULE_BYTES), 0);
    if (request.zero || heap_settings.clear_blocks)
        assert_true(bytes_all_are(entry->start, request.bytes, 0));
    refill(entry, request.bytes);
}

static void resize(struct entry *entry)
{
    size_t bytes = entry->bytes / 2 + random_below(entry->bytes + 20);
    if (!heap_resize(block_of(entry->start), bytes, WITHIN_MAXIMUM))
        return;
    assert_true(bytes_all_are(entry->start, size_min(bytes, entry->bytes), entry->fill));
    refill(entry, bytes);
}

static void change(struct entry *entry)
{
    if (!entry->start)
        return allocate(entry);
    check(entry);
    size_t choice = random_below(4);
    if (choice == 0)
        return resize(entry);
    if (choice > 1 && !heap_settings.free_ignored)
        give(entry->start);
    entry->start = NULL;
}

static void mark_entries(void)
{
    sweep_all();
    void *roots[ENTRY_COUNT];
    for (size_t at = 0; at < ENTRY_COUNT; at++)
        roots[at] = entries[at].start;
    mark_from(roots, ENTRY_COUNT);
    sweep_begin(SWEEP_ALL);
}

static void check_census(void)
{
    mark_entries();
    sweep_all();
    size_t expected = heap_usage.held_bytes;
    for (const struct entry *entry = entries; entry < entries + ENTRY_COUNT; entry++)
        if (entry->start) {
            check(entry);
            expected += block_of(entry->start).span->slot_bytes;
        }
    struct heap_census census = heap_take_census();
    assert_int_equal(census.small_allocated + census.large_allocated, expected);
}

/* The test plays every thread in turn. */
static void take_step(void)
{
    size_t user = random_below(HEAP_COUNT);
    if (!heaps[user])
        heaps[user] = use_new_heap();
    local_heap = heaps[user];
    size_t choice = random_below(3000);
    if (choice == 0) {
        check_census();
    } else if (choice < 4) {
        mark_entries();
    } else if (choice < 6) {
        heap_trim();
    } else if (choice < 30) {
        sweep_some(random_below(MIB));
    } else if (choice < 36) {
        /* Its spans are open to theft until the next thread comes. */
        local_heap_vacate(heaps[user]);
        heaps[user] = NULL;
    } else {
        change(&entries[random_below(ENTRY_COUNT)]);
    }
}

static void run_model(void *seed)
{
    random_seed(*(uint64_t *)seed);
    fixture_start();
    heaps[0] = local_heap;
    for (int step = 0; step < STEPS; step++)
        take_step();
    check_census();
    assert_true(heap_usage.reclaimed_bytes > 10 * MIB);

    memset(entries, 0, sizeof entries);
    heap_settings.probation_bytes = size_min(heap_settings.probation_bytes, 1);
    check_census();
    check_census();
    for (struct local_heap *heap = local_heaps; heap; heap = heap->next)
        local_heap_flush(heap);
    assert_int_equal(heap_usage.bytes, 0);
    assert_int_equal(heap_usage.active_bytes, 0);
}

static void run_seeds(void)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        assert_passes(run_model, &seed);
}

TEST(model_holds_with_free_honoured)
{
    run_seeds();
}

TEST(model_holds_with_probation_and_clearing)
{
    heap_settings.probation_bytes = 2 * MIB;
    heap_settings.clear_blocks = true;
    run_seeds();
}

TEST(model_holds_with_free_ignored)
{
    heap_settings.free_ignored = true;
    run_seeds();
}
