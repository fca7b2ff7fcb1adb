#include "heap/large/large.h"

#include "heap/large/arena.h"
#include "heap/large/huge_pages.h"
#include "heap/os/memory.h"
#include "heap/os/sys.h"
#include "heap/retention.h"
#include "heap/unit_pool.h"

#include <string.h>
#include <sys/mman.h>

/* From this size on, dropping pages is cheaper than clearing them. */
#define CLEAR_BY_PURGE_BYTES (16 * MIB)
/* Either kind of idle memory may stay up to this much while the other kind grows. */
#define TOLERATED_IDLE_BYTES (2 * MIB)

struct lock large_lock;

static struct retention retention;

size_t large_idle_bytes(void)
{
    return size_minus(arena_mapped_bytes(), load_relaxed(&heap_usage.large_bytes));
}

static size_t purge(void)
{
    size_t idle = large_idle_bytes();
    if (idle) {
        arena_purge();
        retention_note_purge(&retention, idle);
    }
    return idle;
}

static void purge_if_excessive(void)
{
    if (large_idle_bytes() > retention_limit(&retention))
        purge();
}

size_t large_purge(void)
{
    lock_acquire(&large_lock);
    size_t purged = purge();
    lock_release(&large_lock);
    return purged;
}

void large_make_way(size_t bytes)
{
    static size_t owed_bytes;
    size_t idle = large_idle_bytes();
    /* A purge takes everything, so it waits until it is paid for by half. */
    if (idle > TOLERATED_IDLE_BYTES && add_relaxed(&owed_bytes, bytes) > idle / 2) {
        store_relaxed(&owed_bytes, 0);
        large_purge();
    }
}

/* Accounts for `grown` more bytes in use, given what was mapped before. */
static void note_growth(size_t grown, size_t mapped_before)
{
    store_relaxed(&heap_usage.large_bytes, heap_usage.large_bytes + grown);
    add_relaxed(&heap_usage.offered, grown);
    size_t fresh = size_minus(arena_mapped_bytes(), mapped_before);
    if (!fresh)
        return;
    retention_note_fresh(&retention, fresh);
    unit_pool_purge(size_min(fresh, size_minus(unit_pool_idle_bytes(), TOLERATED_IDLE_BYTES)));
    /* Idle pieces that were all too small would otherwise pile up behind a growing buffer. */
    if (fresh > large_idle_bytes() / 2 && large_idle_bytes() > TOLERATED_IDLE_BYTES)
        purge();
}

/* Zeroes whatever part of a range was written before, leaving untouched pages untouched. */
static void clear_written(struct range range)
{
    if (range_bytes(range) >= CLEAR_BY_PURGE_BYTES && range.start % PAGE_BYTES == 0 &&
        memory_purge(range.start, align_up(range_bytes(range), PAGE_BYTES)))
        return;
    for (uintptr_t at = range.start; at < range.end;) {
        uintptr_t next = size_min(align_down(at, UNIT_BYTES) + UNIT_BYTES, range.end);
        if (arena_was_written(at))
            memset((void *)at, 0, next - at);
        at = next;
    }
}

static size_t slot_bytes_for(size_t request)
{
    return align_up(request + 1, GRANULE_BYTES);
}

size_t large_capacity_for(size_t request)
{
    return arena_capacity_for(slot_bytes_for(request));
}

static struct span *create(struct request request, bool noted, size_t capacity)
{
    size_t mapped = arena_mapped_bytes();
    struct span_shape shape = {.start = arena_allocate(capacity, request.alignment),
                               .unit_count = capacity / UNIT_BYTES,
                               .slot_bytes = slot_bytes_for(request.bytes),
                               .size_class = CLASS_LARGE,
                               .noted = noted};
    if (!shape.start && purge())
        shape.start = arena_allocate(capacity, request.alignment);
    if (!shape.start)
        return NULL;
    struct span *span = span_create(shape);
    if (!span) {
        arena_free(shape.start);
        return NULL;
    }
    span->state = SPAN_LARGE;
    span_publish(span);
    note_growth(capacity, mapped);
    if (capacity >= HUGE_BLOCK_BYTES && !heap_settings.free_ignored && !heap_within_budget(0))
        store_relaxed(&heap_usage.excused_bytes, size_max(heap_usage.excused_bytes, capacity));
    return span;
}

void *large_allocate(struct request request, bool noted, enum allowance allowance)
{
    if (request.bytes >= HEAP_END - HEAP_START || request.alignment >= HEAP_END - HEAP_START)
        return NULL;
    size_t capacity = large_capacity_for(request.bytes);
    if (!heap_may_grow(capacity, allowance))
        return NULL;
    lock_acquire(&large_lock);
    struct span *span = create(request, noted, capacity);
    void *block = span ? (void *)span->start : NULL;
    /* Once the lock is gone, only this register keeps the block alive. */
    __asm__ volatile("" : "+r"(block) : : "memory");
    lock_release(&large_lock);
    if (block && (request.zero || heap_settings.clear_blocks))
        clear_written((struct range){(uintptr_t)block, (uintptr_t)block + span->slot_bytes});
    return block;
}

void large_release(struct span *span)
{
    uintptr_t start = span->start;
    if (heap_settings.spans_frozen) {
        store_relaxed(&span->shared->returned, 1);
        return;
    }
    huge_pages_learn_from(span);
    if (span->altered)
        memory_renew(start, span_bytes(span));
    arena_note_written((struct range){start, start + span->slot_bytes});
    store_relaxed(&heap_usage.large_bytes, heap_usage.large_bytes - span_bytes(span));
    span_destroy(span);
    arena_free(start);
    purge_if_excessive();
}

NOINLINE bool large_free(struct span *span)
{
    lock_acquire(&large_lock);
    bool allocated = span->state == SPAN_LARGE && !span->shared->returned;
    if (allocated)
        large_release(span);
    lock_release(&large_lock);
    return allocated;
}

static bool resize_units(struct span *span, size_t capacity, enum allowance allowance)
{
    size_t before = span_bytes(span);
    size_t mapped = arena_mapped_bytes();
    if (capacity == before)
        return true;
    if (span->altered || (capacity > before && !heap_may_grow(capacity - before, allowance)) ||
        !arena_resize(span->start, capacity))
        return false;
    span_set_units(span, capacity / UNIT_BYTES);
    if (capacity > before) {
        note_growth(capacity - before, mapped);
    } else {
        store_relaxed(&heap_usage.large_bytes, heap_usage.large_bytes - (before - capacity));
        purge_if_excessive();
    }
    return true;
}

bool large_resize(struct span *span, size_t bytes, enum allowance allowance)
{
    if (bytes >= HEAP_END - HEAP_START)
        return false;
    size_t before = span->slot_bytes;
    size_t after = slot_bytes_for(bytes);
    lock_acquire(&large_lock);
    if (after < before)
        arena_note_written((struct range){span->start + after, span->start + before});
    bool resized = (after >= before || !heap_settings.spans_frozen) &&
                   resize_units(span, arena_capacity_for(after), allowance);
    if (resized) {
        span->slot_bytes = after;
        store_release(&span->extent, after);
    }
    lock_release(&large_lock);
    if (resized && after > before && heap_settings.clear_blocks)
        clear_written((struct range){span->start + before, span->start + after});
    return resized;
}

bool large_move_pages(struct span *to, struct span *from, size_t bytes)
{
    if (bytes < HUGE_BLOCK_BYTES || load_relaxed(&from->altered))
        return false;
    size_t length = align_down(bytes, PAGE_BYTES);
    lock_acquire(&large_lock);
    /* A failure may leave the destination unmapped for a moment, which a concurrent mark must not
     * see. */
    bool tried = !heap_settings.spans_frozen;
    bool moved = tried && sys(SYS_mremap, from->start, length, length,
                              MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP, to->start) >= 0;
    if (tried && !moved)
        memory_map(to->start, length);
    lock_release(&large_lock);
    if (moved)
        memcpy((void *)(to->start + length), (const void *)(from->start + length), bytes - length);
    return moved;
}
