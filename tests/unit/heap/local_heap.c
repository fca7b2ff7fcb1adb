#include "tests/unit/support/fixture.h"

#include <pthread.h>

enum { BLOCK_COUNT = 20000, THREAD_COUNT = 4, SHIFTS = 30, EXCHANGES_PER_SHIFT = 4000 };

static void *blocks[BLOCK_COUNT];

static void take_blocks(void)
{
    for (size_t at = 0; at < BLOCK_COUNT; at++)
        blocks[at] = take(100);
}

TEST(local_heap_reuses_what_strangers_free)
{
    fixture_start();
    struct local_heap *owner = local_heap;
    take_blocks();
    size_t bytes = heap_usage.bytes;
    use_new_heap();
    for (size_t at = 0; at < BLOCK_COUNT; at += 2)
        give(blocks[at]);
    local_heap = owner;
    for (size_t at = 0; at < BLOCK_COUNT; at += 2)
        take(100);
    assert_int_equal(heap_usage.bytes, bytes);
}

TEST(local_heap_spans_go_once_empty_whoever_frees)
{
    fixture_start();
    for (int stranger = 0; stranger < 2; stranger++) {
        take_blocks();
        if (stranger)
            use_new_heap();
        for (size_t at = 0; at < BLOCK_COUNT; at++)
            give(blocks[at * 7919 % BLOCK_COUNT]);
        assert_int_equal(heap_usage.bytes, UNIT_BYTES);
    }
}

TEST(local_heap_of_an_ended_thread_gives_up_its_room)
{
    fixture_start();
    struct local_heap *ended = local_heap;
    take_blocks();
    for (size_t at = 0; at < BLOCK_COUNT; at += 2)
        give(blocks[at]);
    use_new_heap();
    local_heap_vacate(ended);
    size_t bytes = heap_usage.bytes;
    for (size_t at = 0; at < BLOCK_COUNT; at += 2)
        take(100);
    assert_int_equal(heap_usage.bytes, bytes);
    assert_ptr_equal(use_new_heap(), ended);
}

TEST(local_heap_stops_at_the_budget_and_at_the_maximum)
{
    heap_settings.budget_bytes = MIB;
    heap_settings.max_bytes = 2 * MIB;
    fixture_start();
    while (heap_allocate(local_heap, (struct request){.bytes = 100}, WITHIN_BUDGET))
        assert_true(heap_usage.bytes <= MIB);
    assert_int_equal(heap_usage.bytes, MIB);
    while (heap_allocate(local_heap, (struct request){.bytes = 100}, WITHIN_MAXIMUM))
        assert_true(heap_usage.bytes <= 2 * MIB);
    assert_int_equal(heap_usage.bytes, 2 * MIB);
}

TEST(local_heap_names_each_bad_free)
{
    fixture_start();
    static const size_t sizes[] = {40, 20000, MIB};
    for (size_t at = 0; at < COUNT_OF(sizes); at++) {
        char *block = take(sizes[at]);
        assert_aborts(give, block + GRANULE_BYTES, "free of invalid pointer");
        give(block);
        assert_aborts(give, block, "double free of");
        local_heap_flush(local_heap);
        assert_aborts(give, block, "double free of");
    }
    struct local_heap *owner = local_heap;
    void *block = take(40);
    use_new_heap();
    give(block);
    assert_aborts(give, block, "double free of");
    local_heap = owner;
    assert_aborts(give, block, "double free of");
}

struct parcel {
    size_t bytes;
    uint8_t fill;
    uint8_t contents[];
};

static void check_and_give(struct parcel *parcel)
{
    if (!parcel)
        return;
    assert_true(bytes_all_are(parcel->contents, parcel->bytes, parcel->fill));
    give(parcel);
}

/* Each shift is like the life of one thread. */
static void *exchange_parcels(void *seed)
{
    random_seed((uintptr_t)seed);
    for (int shift = 0; shift < SHIFTS; shift++) {
        use_new_heap();
        for (int round = 0; round < EXCHANGES_PER_SHIFT; round++) {
            size_t bytes = random_below(round % 500 ? 200 : 200 * KIB);
            struct parcel *parcel = take(sizeof *parcel + bytes);
            *parcel = (struct parcel){bytes, (uint8_t)random_word()};
            memset(parcel->contents, parcel->fill, bytes);
            check_and_give(
                __atomic_exchange_n(&blocks[random_below(BLOCK_COUNT)], parcel, __ATOMIC_ACQ_REL));
        }
        local_heap_vacate(local_heap);
    }
    return NULL;
}

TEST(local_heap_survives_threads_that_free_for_each_other)
{
    fixture_start();
    pthread_t workers[THREAD_COUNT];
    for (uintptr_t at = 0; at < THREAD_COUNT; at++)
        assert_int_equal(pthread_create(&workers[at], NULL, exchange_parcels, (void *)at), 0);
    for (size_t at = 0; at < THREAD_COUNT; at++)
        pthread_join(workers[at], NULL);
    for (size_t at = 0; at < BLOCK_COUNT; at++)
        check_and_give(blocks[at]);
    for (struct local_heap *heap = local_heaps; heap; heap = heap->next)
        local_heap_flush(heap);
    assert_int_equal(heap_usage.bytes, 0);
}
