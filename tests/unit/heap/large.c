#include "heap/os/proc.h"
#include "heap/sweep.h"
#include "tests/unit/support/fixture.h"

#include <sys/mman.h>
#include <sys/resource.h>

static void *try_take(size_t bytes)
{
    return heap_allocate(local_heap, (struct request){.bytes = bytes}, WITHIN_MAXIMUM);
}

static bool resize(void *pointer, size_t bytes)
{
    return heap_resize(block_of(pointer), bytes, WITHIN_MAXIMUM);
}

TEST(large_blocks_are_aligned_and_found_from_end_to_end)
{
    fixture_start();
    for (size_t alignment = 16; alignment <= 64 * MIB; alignment *= 2)
        for (size_t bytes = LARGE_REQUEST_BYTES; bytes < 20 * MIB; bytes += bytes / 2) {
            struct request request = {.bytes = bytes, .alignment = alignment};
            char *block = take_request(request);
            assert_int_equal((uintptr_t)block % alignment, 0);
            assert_int_equal(heap_usable_bytes(block_of(block)), heap_usable_bytes_for(request));
            assert_int_equal(heap_usage.bytes, heap_growth_for(request));
            for (size_t at = 0; at < bytes; at += UNIT_BYTES / 2)
                assert_ptr_equal(block_start(block_of(block + at)), block);
            assert_ptr_equal(block_start(block_of(block + bytes)), block);
            block[bytes - 1] = 1;
            give(block);
            assert_false(is_allocated(block) || is_allocated(block + bytes - 1));
        }
}

TEST(large_blocks_are_zero_when_reused_and_untouched_when_fresh)
{
    heap_settings.expected_reuse_bytes = GIB;
    fixture_start();
    for (size_t bytes = 100 * KIB; bytes < 32 * MIB; bytes *= 3) {
        large_purge();
        char *fresh = take_zeroed(bytes);
        assert_int_equal(resident_bytes(fresh, bytes), 0);
        give(memset(fresh, 0xff, bytes));
        assert_ptr_equal(take_zeroed(bytes), fresh);
        assert_true(bytes_all_are(fresh, bytes, 0));
        give(fresh);
    }
}

TEST(large_blocks_shrink_and_grow_in_place)
{
    heap_settings.clear_blocks = true;
    fixture_start();
    char *block = memset(take(MIB + 1000), 7, MIB + 1000);
    assert_true(resize(block, 100 * KIB));
    assert_int_equal(heap_usage.bytes, 2 * UNIT_BYTES);
    assert_true(is_allocated(block + 100 * KIB));
    assert_false(is_allocated(block + 101 * KIB) || is_allocated(block + MIB));

    size_t kept = heap_usable_bytes(block_of(block)) + 1;
    assert_true(resize(block, MIB));
    assert_ptr_equal(block_start(block_of(block + MIB)), block);
    assert_true(bytes_all_are(block, kept, 7) && bytes_all_are(block + kept, MIB - kept, 0));
    assert_false(resize(block, 100) || resize(block, SIZE_MAX));
}

TEST(large_blocks_do_not_grow_over_a_neighbour)
{
    fixture_start();
    char *first = take(100 * KIB);
    char *second = take(100 * KIB);
    assert_ptr_equal(second, first + 2 * UNIT_BYTES);
    assert_false(resize(first, 200 * KIB));
    assert_ptr_equal(block_start(block_of(second)), second);
    give(second);
    assert_true(resize(first, 200 * KIB));
}

TEST(large_memory_goes_back_to_the_kernel)
{
    fixture_start();
    char *modest = memset(take(MIB), 1, MIB);
    char *huge = memset(take(16 * MIB), 1, 16 * MIB);
    give(huge);
    assert_int_equal(resident_bytes(huge, 16 * MIB), 0);
    give(modest);
    assert_int_equal(resident_bytes(modest, MIB), MIB);
    assert_int_equal(large_purge(), large_capacity_for(MIB));
    assert_int_equal(resident_bytes(modest, MIB), 0);
}

TEST(large_blocks_stay_readable_while_spans_are_frozen)
{
    fixture_start();
    char *block = memset(take(8 * MIB), 7, 8 * MIB);
    heap_settings.spans_frozen = true;
    assert_false(resize(block, MIB));
    give(block);
    heap_purge_idle();
    assert_false(is_allocated(block));
    assert_true(bytes_all_are(block, 8 * MIB, 7));
    heap_settings.spans_frozen = false;
    sweep_begin_review();
    sweep_all();
    assert_int_equal(heap_usage.bytes, 0);
}

TEST(large_blocks_lose_the_protection_of_their_last_user)
{
    fixture_start();
    char *block = take(MIB);
    heap_note_altered((struct range){(uintptr_t)block, (uintptr_t)block + PAGE_BYTES},
                      ALTERED_MAPPING);
    assert_int_equal(mprotect(block, PAGE_BYTES, PROT_NONE), 0);
    give(block);
    assert_ptr_equal(memset(take(MIB), 1, MIB), block);
}

TEST(large_requests_past_a_limit_fail)
{
    fixture_start();
    assert_null(try_take(SIZE_MAX));
    assert_null(try_take(SIZE_MAX / 2));
    heap_settings.max_bytes = 4 * MIB;
    void *block = take(2 * MIB);
    assert_null(try_take(2 * MIB));
    assert_false(resize(block, 4 * MIB));
    give(block);
    assert_non_null(try_take(3 * MIB));
}

TEST(large_requests_that_the_kernel_refuses_cost_nothing)
{
    fixture_start();
    size_t limit = proc_number_after(proc_open("self/status"), "VmSize:", 0) * KIB + 200 * MIB;
    assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}), 0);
    for (int round = 0; round < 400; round++)
        assert_null(try_take(600 * MIB));
    assert_non_null(try_take(100 * MIB));
    assert_non_null(try_take(100));
}
