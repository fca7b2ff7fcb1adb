#include "tests/unit/support/fixture.h"

#include "heap/os/message.h"
#include "heap/os/sys.h"
#include "heap/sweep.h"
#include "scan/mark/mark.h"
#include "scan/threads/helper.h"

#include <sys/mman.h>

void fixture_start(void)
{
    heap_settings.tenure_age = 2;
    heap_settings.clear_blocks |= heap_settings.free_ignored;
    heap_start();
    use_new_heap();
}

struct local_heap *use_new_heap(void)
{
    local_heap = local_heap_acquire(false);
    assert_non_null(local_heap);
    local_heap->fast_limit = heap_fast_limit();
    return local_heap;
}

void *take_request(struct request request)
{
    void *block = heap_allocate(local_heap, request, WITHIN_MAXIMUM);
    assert_non_null(block);
    return block;
}

void *take(size_t bytes)
{
    void *block = local_heap_take_fast(bytes);
    return block ? block : take_request((struct request){.bytes = bytes});
}

void *take_zeroed(size_t bytes)
{
    return take_request((struct request){.bytes = bytes, .zero = true});
}

void give(void *pointer)
{
    if (!local_heap_free_fast(pointer))
        heap_free(pointer);
}

struct block block_of(const void *pointer)
{
    struct block block;
    if (!heap_has((uintptr_t)pointer) || !block_find((uintptr_t)pointer, &block))
        message_abort("%p is in no slot", pointer);
    return block;
}

bool is_allocated(const void *pointer)
{
    struct block block;
    return block_find((uintptr_t)pointer, &block) && block_is_allocated(block);
}

bool is_marked(const void *pointer)
{
    return block_is_marked(block_of(pointer));
}

size_t resident_bytes(const void *start, size_t bytes)
{
    size_t total = 0;
    for (size_t at = 0; at < bytes; at += PAGE_BYTES) {
        unsigned char state;
        if (mincore((char *)start + at, PAGE_BYTES, &state) == 0 && (state & 1))
            total += PAGE_BYTES;
    }
    return total;
}

void unmark_all(void)
{
    FOR_EACH_SPAN(span)
        mark_clear_span(span);
    assert_true(mark_begin());
}

void mark_root(const void *pointer)
{
    _Alignas(16) const void *pair[2] = {pointer};
    marker_scan(&mark_leader, pair, sizeof pair);
}

void drain_with(size_t markers)
{
    uint64_t mask = sys_block_signals();
    bool done = mark_drain((struct drain_limits){.threads = markers, .deadline = FOREVER});
    helpers_await_exit();
    sys_restore_signals(mask);
    assert_true(done);
}

void mark_from(void *const *roots, size_t count)
{
    unmark_all();
    for (size_t at = 0; at < count; at++)
        mark_root(roots[at]);
    drain_with(1);
}

void sweep_all(void)
{
    assert_true(sweep_some(SIZE_MAX));
}

void collect_from(void *const *roots, size_t count)
{
    mark_from(roots, count);
    sweep_begin(SWEEP_ALL);
    sweep_all();
}
