#include "preload/api/sampler.h"

#include "preload/sites/sampling.h"

/* A sample stands for a slot, and belongs to the block that keeps it. So for a short while the
 * thread's allocations are watched, and if the sampled block is freed, the next one replaces it. */
enum { WATCHED_ALLOCATIONS = 48, MOST_TRIES = 3, MOST_SKIPPED = 8 };

static THREAD_LOCAL struct watch {
    unsigned remaining;
    unsigned size_class;
    unsigned to_skip; /* a rhythm in the program must not decide who is first after a refill */
    unsigned tries;
    struct block block; /* not its address, which would keep it alive */
    uint32_t serial;
} watch;

static struct lock lock;
static struct local_heap *noted_heap;

static void schedule_next(struct local_heap *heap, size_t after)
{
    watch.remaining = 0;
    heap->sample_at = after + size_min(sites_next_sample(), SIZE_MAX / 2);
}

static bool sampled_block_is_gone(void)
{
    struct block block = watch.block;
    /* A destroyed span's bits stay mapped, so a race gives a wrong guess and no more. */
    return !block.span || !load_relaxed(&block.span->extent) ||
           load_relaxed(&block.span->serial) != watch.serial || !block_is_allocated(block);
}

bool sampler_wants(struct local_heap *heap, struct request request)
{
    if (heap->sample_at == 0) {
        schedule_next(heap, heap->offered);
        if (request.bytes < heap->sample_at - heap->offered)
            return false;
    }
    if (request.bytes >= NARROW_REQUEST_LIMIT) {
        if (watch.remaining && heap->offered + request.bytes < heap->sample_at + MIB / 2)
            return false;
        schedule_next(heap, heap->offered);
        return true;
    }
    unsigned size_class = size_class_aligned(request.bytes, request.alignment);
    if (!watch.remaining && heap->offered < heap->sample_at)
        return false;
    /* The sample belongs to the class whose room crossed the line, not to the next one asked for.
     */
    if (!watch.remaining)
        watch = (struct watch){WATCHED_ALLOCATIONS, heap->offered_class,
                               sites_next_sample() % MOST_SKIPPED};
    bool wanted = false;
    if (size_class == watch.size_class && watch.to_skip)
        watch.to_skip--;
    else if (size_class == watch.size_class && sampled_block_is_gone())
        wanted = ++watch.tries;
    if (--watch.remaining == 0 || watch.tries == MOST_TRIES)
        schedule_next(heap, heap->sample_at);
    return wanted;
}

struct local_heap *sampler_borrow_heap(void)
{
    if (!lock_try(&lock))
        return NULL;
    if (!noted_heap && !(noted_heap = local_heap_acquire(true)))
        lock_release(&lock);
    return noted_heap;
}

void sampler_return_heap(const void *block)
{
    lock_release(&lock);
    if (block && block_find((uintptr_t)block, &watch.block))
        watch.serial = watch.block.span->serial;
}

/* A thread that had the heap may have left a bin half changed. */
void sampler_after_fork(void)
{
    if (!lock_try(&lock) && noted_heap)
        local_heap_flush(noted_heap);
    lock_release(&lock);
}
