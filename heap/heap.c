#include "heap/heap.h"

#include "heap/declarations.h"
#include "heap/os/message.h"
#include "heap/probation.h"
#include "heap/sweep.h"
#include "heap/unit_pool.h"

#include <string.h>

void heap_start(void)
{
    size_class_start();
    span_table_start();
}

size_t heap_fast_limit(void)
{
    if (heap_settings.free_ignored)
        return size_class_slot_bytes(FIRST_SPACED_CLASS - 1);
    return load_relaxed(&heap_settings.clear_blocks) ? 0 : NARROW_REQUEST_LIMIT;
}

/* Whether a slot that is being taken is known to be zero. */
static bool take_zero_slot(struct span *span, uint64_t bit)
{
    if (span->size_class < FIRST_WIDE_CLASS)
        return local_heap_clears_ahead(span->size_class) ||
               (span->pristine && heap_settings.free_ignored);
    bool zero = span->untouched & bit;
    span->untouched &= ~(uint32_t)bit;
    return zero;
}

void *heap_allocate(struct local_heap *heap, struct request request, enum allowance allowance)
{
    unsigned size_class = size_class_aligned(request.bytes, request.alignment);
    if (unlikely(size_class >= FIRST_WIDE_CLASS))
        heap->offered += size_min(request.bytes, GIB);
    if (unlikely(size_class == CLASS_LARGE)) {
        heap->went_deep = true;
        return large_allocate(request, heap->noted, allowance);
    }
    if (unlikely(heap->rewound_at != load_relaxed(&heap_usage.epoch)))
        local_heap_rewind(heap);
    struct bin *bin = &heap->bins[size_class];
    if (*bin->free == 0 && !local_heap_refill(heap, size_class, allowance))
        return NULL;
    uint64_t free = *bin->free;
    void *block = bin_take(bin, free);
    if (!take_zero_slot(bin->span, free & -free) && (request.zero || heap_settings.clear_blocks))
        memset(block, 0, bin->slot_bytes);
    return block;
}

size_t heap_usable_bytes_for(struct request request)
{
    unsigned size_class = size_class_aligned(request.bytes, request.alignment);
    return size_class == CLASS_LARGE ? align_up(request.bytes + 1, GRANULE_BYTES) - 1
                                     : size_class_slot_bytes(size_class) - 1;
}

static _Noreturn NOINLINE void refuse(void *pointer, const char *verb, bool was_block)
{
    if (!was_block)
        message_abort("%s of invalid pointer %p", verb, pointer);
    if (strcmp(verb, "free") == 0)
        message_abort("double free of %p", pointer);
    message_abort("%s of freed block %p", verb, pointer);
}

/* An empty span is released, so only its last shape tells a second free from a wild one. */
static NOINLINE bool was_block_start(uintptr_t address)
{
    for (size_t back = 0; back < WIDE_SPAN_UNITS && back < heap_unit_of(address); back++) {
        const struct span *span = &SPAN_TABLE[heap_unit_of(address) - back];
        size_t offset = address - span->start;
        if (offset < span->slot_count * span->slot_bytes && offset % span->slot_bytes == 0)
            return true;
    }
    return false;
}

struct block heap_claim(void *pointer, const char *verb)
{
    struct block block;
    if (unlikely(!block_find((uintptr_t)pointer, &block)))
        refuse(pointer, verb, was_block_start((uintptr_t)pointer));
    if (unlikely(block_start(block) != (uintptr_t)pointer))
        refuse(pointer, verb, false);
    if (unlikely(block_is_held(block)))
        probation_caught(block);
    if (unlikely(!block_is_allocated(block)))
        refuse(pointer, verb, true);
    return block;
}

/* Where free is ignored, a realloc after a free is let pass. */
static void own_again(struct block block)
{
    if (unlikely(load_relaxed(&block.span->disowned)))
        __atomic_fetch_and(&block.span->disowned, ~(uint32_t)slot_bit(block.slot),
                           __ATOMIC_RELAXED);
}

/* Every free by another thread comes through here. */
__attribute__((flatten)) void heap_free(void *pointer)
{
    struct block block = heap_claim(pointer, "free");
    own_again(block);
    if (block_has_declarations(block))
        declarations_end(block, false);
    if (!(block.span->size_class == CLASS_LARGE ? large_free(block.span) : local_heap_free(block)))
        refuse(pointer, "free", true);
    keep_in_register(pointer);
}

void heap_disown(void *pointer)
{
    struct block block;
    if (block_find_allocated_at((uintptr_t)pointer, &block) &&
        block.span->slot_bytes >= DISOWNED_SLOT_BYTES)
        __atomic_fetch_or(&block.span->disowned, (uint32_t)slot_bit(block.slot), __ATOMIC_RELAXED);
    keep_in_register(pointer);
}

bool heap_resize(struct block block, size_t bytes, enum allowance allowance)
{
    size_t slot_bytes = block.span->slot_bytes;
    own_again(block);
    if (block.span->size_class == CLASS_LARGE)
        return bytes >= LARGE_REQUEST_BYTES / 2 && large_resize(block.span, bytes, allowance);
    return bytes < slot_bytes && bytes + 2 * (size_t)GRANULE_BYTES >= slot_bytes / 2;
}

void heap_move_contents(void *to, struct block from, size_t bytes)
{
    if (likely(from.span->size_class != CLASS_LARGE) ||
        !large_move_pages(&SPAN_TABLE[heap_unit_of((uintptr_t)to)], from.span, bytes))
        memcpy(to, (const void *)block_start(from), bytes);
}

void heap_note_altered(struct range range, enum alteration alteration)
{
    range = range_overlap(range, heap_addresses());
    for (uintptr_t at = align_down(range.start, UNIT_BYTES); at < range.end; at += UNIT_BYTES)
        __atomic_fetch_or(&SPAN_TABLE[load_acquire(&HEAD_TABLE[heap_unit_of(at)])].altered,
                          alteration, __ATOMIC_RELAXED);
}

bool heap_has_small_blocks_in(struct range range)
{
    range = range_overlap(range, heap_addresses());
    for (uintptr_t at = align_down(range.start, UNIT_BYTES); at < range.end; at += UNIT_BYTES)
        if (load_relaxed(&SPAN_TABLE[load_acquire(&HEAD_TABLE[heap_unit_of(at)])].owner))
            return true;
    return false;
}

size_t heap_growth_for(struct request request)
{
    unsigned size_class = size_class_aligned(request.bytes, request.alignment);
    if (size_class == CLASS_LARGE)
        return large_capacity_for(size_min(request.bytes, HEAP_END - HEAP_START));
    return span_units_for(size_class) * UNIT_BYTES;
}

size_t heap_purge_idle(void)
{
    return unit_pool_purge(SIZE_MAX) + large_purge();
}

size_t heap_trim(void)
{
    if (local_heap != &local_heap_none)
        local_heap_flush(local_heap);
    return heap_purge_idle();
}

struct heap_census heap_take_census(void)
{
    struct heap_census census = {.idle = unit_pool_idle_bytes() + large_idle_bytes()};
    FOR_EACH_SPAN(span) {
        struct lock *lock = span_lock(span);
        if (!lock)
            continue;
        size_t free_slots = span_count_free(span) + bit_count(load_relaxed(&span->disowned));
        if (span->state == SPAN_LARGE) {
            census.large_allocated += free_slots ? 0 : span->slot_bytes;
            census.large_blocks += !free_slots;
        } else {
            size_t room = free_slots * span->slot_bytes;
            census.small_allocated += span->extent - room;
            census.small_free += room;
        }
        lock_release(lock);
    }
    return census;
}

/* Releases the locks of the heaps before `end`. */
static void unlock_heaps(const struct local_heap *end)
{
    for (struct local_heap *heap = local_heaps; heap != end; heap = heap->next)
        lock_release(&heap->lock);
    lock_release(&local_heaps_lock);
}

/* The other locks are taken only inside those of heaps and large blocks, but for the pool's. */
bool heap_lock_all(uint64_t deadline)
{
    if (!lock_acquire_by(&local_heaps_lock, deadline))
        return false;
    struct local_heap *heap = local_heaps;
    while (heap && lock_acquire_by(&heap->lock, deadline))
        heap = heap->next;
    if (!heap && lock_acquire_by(&large_lock, deadline)) {
        if (lock_acquire_by(&unit_pool_lock, deadline))
            return true;
        lock_release(&large_lock);
    }
    unlock_heaps(heap);
    return false;
}

void heap_unlock_all(void)
{
    lock_release(&unit_pool_lock);
    lock_release(&large_lock);
    unlock_heaps(NULL);
}
