/* A thread's own spans, and the lock-free paths through them.
 *
 * The owner can be stopped at any instruction of these paths. They stay correct because nobody
 * else writes `free` bits, and because the block's address is in a register across the one store
 * that allocates or frees it, which keeps the block, and so its span, alive. */
#pragma once

#include "heap/os/lock.h"
#include "heap/settings.h"
#include "heap/span.h"

/* Where the next block of a class comes from: one word of the active span's `free` bits. */
struct bin {
    uint64_t *free;
    uintptr_t base; /* of the word's first slot */
    size_t slot_bytes;
    struct span *span;
};

/* Never destroyed: when its thread ends it becomes vacant, and the next new thread takes it. */
struct local_heap {
    size_t fast_limit;  /* smaller requests need nothing but bin_take() */
    size_t plain_limit; /* and these nothing but bin_take_cleared() */
    size_t offered; /* bytes of the narrow slots that its bins were given, and of wider requests */
    size_t sample_at;      /* for allocation sampling, which compares it with `offered` */
    uint32_t rewound_at;   /* heap_usage.epoch */
    uint8_t offered_class; /* of the bin that was last given slots */
    bool noted;
    bool went_deep; /* has done more than take a slot, since the layer above cleared this */
    _Alignas(32) struct bin bins[CLASS_COUNT];

    _Alignas(64) struct lock lock; /* the lock of all its spans */
    struct span *partial[CLASS_COUNT];
    uint8_t busy_epochs[CLASS_COUNT]; /* when each class last switched spans */
    size_t unreported_offer;
    struct local_heap *next;
    struct account *account; /* belongs to the layer above */
    bool vacant;

    _Alignas(64) struct span *inbox; /* spans that other threads have freed into; atomic */
};

/* A thread starts with local_heap_none, whose fast_limit is 0 and which owns no span. */
extern THREAD_LOCAL struct local_heap *local_heap;
extern struct local_heap local_heap_none;

/* Every heap there is. The list only grows, under local_heaps_lock. */
extern struct local_heap *local_heaps;
extern struct lock local_heaps_lock;

/* A vacant heap or a new one, for one thread at a time to allocate from. NULL without memory. */
struct local_heap *local_heap_acquire(bool noted);
/* Called by the heap's user, or by anyone once that thread is gone. */
void local_heap_vacate(struct local_heap *heap);

/* Moves the bin on within its span. False if that has no more slots. */
bool local_heap_advance(struct local_heap *heap, struct bin *bin);

/* Finds the bin more slots. False when that would take more than the allowance. */
bool local_heap_refill(struct local_heap *heap, unsigned size_class, enum allowance allowance);

/* After a collection: goes back to the slots that it freed in the active spans, so that a class in
 * light use does not wander through pages that it has no need of, and gives up those that it
 * emptied. */
void local_heap_rewind(struct local_heap *heap);

/* Frees an allocated small block from any thread. False if it was freed meanwhile. */
bool local_heap_free(struct block block);

/* Gives up the active spans and reviews the inbox, so that empty spans are released. */
void local_heap_flush(struct local_heap *heap);

/* Where nothing is freed, a word's slots can be cleared at once when the bin moves to it. */
INLINE bool local_heap_clears_ahead(unsigned size_class)
{
    return heap_settings.free_ignored && size_class < FIRST_SPACED_CLASS;
}

INLINE void keep_in_register(const void *block)
{
    __asm__ volatile("" : : "r"(block) : "memory");
}

/* `free` is the bin's word, and not zero. */
INLINE void *bin_take(struct bin *bin, uint64_t free)
{
    uint64_t *word = bin->free;
    uint64_t slot;
    __asm__("tzcnt %1, %0" : "=r"(slot) : "r"(free) : "cc");
    void *block = (void *)(bin->base + slot * bin->slot_bytes);
    __asm__ volatile("" : "+r"(block), "+r"(free));
    store_relaxed(word, free & (free - 1));
    return block;
}

/* For these two, the bin's word is not zero. */
INLINE struct block bin_next_block(const struct bin *bin)
{
    size_t word = (size_t)((struct slot_bits *)bin->free - bin->span->bits);
    return (struct block){bin->span, word * 64 + (size_t)__builtin_ctzll(*bin->free)};
}

void *bin_take_cleared(struct bin *bin);

/* For a request below NARROW_REQUEST_LIMIT. */
INLINE struct bin *local_heap_bin(struct local_heap *heap, size_t request)
{
    struct bin *bin = &heap->bins[size_class_table[request / GRANULE_BYTES]];
    /* Otherwise the compiler works the address out anew for each field. */
    __asm__("" : "+r"(bin));
    return bin;
}

/* NULL where the request needs more than the fast path. */
INLINE void *local_heap_take_fast(size_t request)
{
    struct local_heap *heap = local_heap;
    if (unlikely(request >= heap->fast_limit))
        return NULL;
    struct bin *bin = local_heap_bin(heap, request);
    uint64_t free = *bin->free;
    if (unlikely(free == 0))
        return NULL;
    void *block = bin_take(bin, free);
    if (!block)
        __builtin_unreachable();
    return block;
}

/* False for all that is unusual, misuse included. heap_has(pointer) must hold. */
INLINE bool local_heap_free_fast(void *pointer)
{
    struct span *span = &SPAN_TABLE[heap_unit_of((uintptr_t)pointer)];
    if (unlikely(load_relaxed(&span->fast_owner) != local_heap))
        return false;
    size_t offset = (uintptr_t)pointer % UNIT_BYTES;
    size_t slot = offset * span->reciprocal >> RECIPROCAL_SHIFT;
    if (unlikely(slot * span->slot_bytes != offset || offset >= span->extent))
        return false;
    uint64_t *word = &span->bits[slot / 64].free;
    uint64_t free = *word;
    bool was_free;
    bool review_due;
    __asm__("bts %2, %0" : "+r"(free), "=@ccc"(was_free) : "r"(slot));
    if (unlikely(was_free))
        return false;
    __asm__ volatile("subl $1, %0" : "+m"(span->countdown), "=@ccle"(review_due));
    if (unlikely(review_due))
        return false;
    store_release(word, free);
    keep_in_register(pointer);
    return true;
}
