/* Spans: runs of 64 KiB units cut into equal slots. A large block is a span with one slot.
 * Everything known about a span lies in side tables, so free() dirties no heap page. */
#pragma once

#include "heap/os/zone.h"
#include "heap/size_class.h"

#define UNIT_SHIFT 16
#define UNIT_BYTES ((size_t)1 << UNIT_SHIFT)
#define UNIT_LIMIT ((HEAP_END - HEAP_START) / UNIT_BYTES)
#define WIDE_SPAN_UNITS 4
#define MOST_SPAN_WORDS (UNIT_BYTES / GRANULE_BYTES / 64)
#define RECIPROCAL_SHIFT 40

/* Bits for 64 slots. A slot is allocated when neither `free` nor `returned` has its bit. */
struct slot_bits {
    uint64_t free;   /* written only by the span's owner */
    uint64_t marked; /* written only by the collector; stale for a slot that was freed since */
    uint64_t grey;   /* found by the present mark, and still to be scanned */
};

/* Kept apart from the above, so that other threads stay off the owner's cache lines. */
struct shared_bits {
    uint64_t returned; /* freed by another thread or by a sweep; atomic */
    uint64_t held;     /* on probation; written under the span's lock */
};

enum span_state {
    SPAN_UNUSED,
    SPAN_ACTIVE,  /* its owner allocates from it, without a lock */
    SPAN_PARTIAL, /* on its owner's list of spans with room */
    SPAN_FULL,    /* on no list: too little room to be worth a visit */
    SPAN_LARGE,
};

/* What the program has done to a span's pages. */
enum alteration { ALTERED_MAPPING = 1, ALTERED_LOCK = 2 };

/* Values of span.sparse_since besides those of heap_usage.sparse_clock, which lie between. */
enum { NOT_SPARSE = 0, COMPACTED = UINT8_MAX };

struct local_heap;

/* "The span's lock" is that of its owner, or the large-block lock. It guards every field that
 * says nothing else. Descriptors are never unmapped, so a stale one may still be read. */
struct span {
    /* The owner, while its free() has nothing to look at but `free`. Otherwise NULL. */
    struct local_heap *fast_owner;
    struct slot_bits *bits;
    uint64_t reciprocal; /* slot = offset * reciprocal >> RECIPROCAL_SHIFT */
    size_t slot_bytes;
    size_t extent; /* slot_count * slot_bytes; 0 while the span is unused */
    uintptr_t start;
    struct local_heap *owner;
    int32_t countdown; /* frees by the owner until the next review; a hint, written unlocked */
    uint8_t size_class;
    uint8_t state;
    uint8_t age;  /* collections survived; with the tenure age, it gives the span's arena */
    bool aliased; /* and so closed to allocation; see alias.h */

    _Alignas(64) struct shared_bits *shared;
    void *notes; /* heap_settings.note_bytes for each slot in a noted heap, else NULL */
    struct span *next;
    struct span *previous;
    struct span *inbox_next; /* belongs to whoever set `in_inbox`; outlives the span */
    uint32_t untouched;      /* slots of a wide span that are still zero */
    uint32_t disowned;       /* slots whose free() was ignored, where they are big; atomic */
    uint32_t unit_count;
    uint16_t slot_count;
    uint16_t held_count;
    uint16_t serial;      /* counts the spans that have begun at this unit */
    uint8_t swept_epoch;  /* the low bits suffice, since no sweep is left out */
    uint8_t sparse_since; /* when it became at least half empty */
    uint8_t altered;      /* enum alteration; unlocked */
    bool in_inbox;        /* atomic; outlives the span */
    bool settled;         /* old, and not allocated from since its last sweep */
    bool pristine;        /* all free slots are zero, provided that nothing was freed */
};

static_assert(sizeof(struct span) == 128, "two cache lines");

/* The heap's addresses so far. `bytes` only grows, and the tables cover it. */
extern struct heap_range {
    uintptr_t start;
    size_t bytes;
} heap_range;

/* By unit. A span's descriptor is that of its first unit; the others have extent 0. */
#define SPAN_TABLE ((struct span *)TABLE_START(0))
/* By unit: the first unit of the span that covers it. 0 means none, as unit 0 is never used. */
#define HEAD_TABLE ((uint32_t *)TABLE_START(1))

/* An allocated or free slot. */
struct block {
    struct span *span;
    size_t slot;
};

/* Picks where the heap begins. */
void span_table_start(void);

/* Extends the heap's range, without mapping it, and returns where the new part begins, or 0. */
uintptr_t span_claim_addresses(size_t bytes, size_t alignment);

struct span_shape {
    uintptr_t start;
    size_t unit_count;
    size_t slot_bytes;
    unsigned size_class;
    bool noted;
};

/* Describes mapped memory as a span, with all slots free, or allocated if large. NULL when out of
 * memory. The caller goes on to fill in its own fields, and then publishes it. */
struct span *span_create(struct span_shape shape);
void span_publish(struct span *span);
void span_destroy(struct span *span);
void span_set_units(struct span *span, size_t unit_count);

/* The next span in address order after `after`, which may be NULL or destroyed. */
struct span *span_next(const struct span *after);
#define FOR_EACH_SPAN(span) for (struct span *span = span_next(NULL); span; span = span_next(span))

size_t span_count_free(const struct span *span);

INLINE size_t heap_unit_of(uintptr_t address)
{
    return (address - heap_range.start) >> UNIT_SHIFT;
}

INLINE bool heap_has(uintptr_t address)
{
    return address - heap_range.start < load_relaxed(&heap_range.bytes);
}

INLINE struct range heap_addresses(void)
{
    return (struct range){heap_range.start, heap_range.start + load_acquire(&heap_range.bytes)};
}

INLINE size_t span_units_for(unsigned size_class)
{
    return size_class < FIRST_WIDE_CLASS ? 1 : WIDE_SPAN_UNITS;
}

INLINE size_t span_bytes(const struct span *span)
{
    return span->unit_count * UNIT_BYTES;
}

INLINE bool span_is_sparse(const struct span *span)
{
    uint8_t since = load_relaxed(&span->sparse_since);
    return since != NOT_SPARSE && since != COMPACTED;
}

/* Otherwise its pages may be protected, or missing in the child of a fork. */
INLINE bool span_is_readable(const struct span *span)
{
    return !(load_relaxed(&span->altered) & ALTERED_MAPPING);
}

INLINE size_t span_word_count(const struct span *span)
{
    return ((size_t)span->slot_count + 63) / 64;
}

/* The bits of that word which stand for real slots. */
INLINE uint64_t span_word_mask(const struct span *span, size_t word)
{
    size_t slots = span->slot_count - word * 64;
    return slots >= 64 ? UINT64_MAX : ((uint64_t)1 << slots) - 1;
}

INLINE uint64_t span_word_unallocated(const struct span *span, size_t word)
{
    return load_relaxed(&span->bits[word].free) | load_relaxed(&span->shared[word].returned);
}

INLINE uint64_t span_word_allocated(const struct span *span, size_t word)
{
    return ~span_word_unallocated(span, word) & span_word_mask(span, word);
}

/* After a mark: the blocks that it found, and those that it is the first not to. */
INLINE uint64_t span_word_live(const struct span *span, size_t word)
{
    return span_word_allocated(span, word) & span->bits[word].marked;
}

INLINE uint64_t span_word_dead(const struct span *span, size_t word)
{
    return span_word_allocated(span, word) & ~span->bits[word].marked & ~span->shared[word].held;
}

INLINE uint64_t slot_bit(size_t slot)
{
    return (uint64_t)1 << slot % 64;
}

INLINE uintptr_t block_start(struct block block)
{
    return block.span->start + block.slot * block.span->slot_bytes;
}

INLINE bool block_is_allocated(struct block block)
{
    return !(span_word_unallocated(block.span, block.slot / 64) & slot_bit(block.slot));
}

INLINE bool block_is_marked(struct block block)
{
    return block.span->bits[block.slot / 64].marked & slot_bit(block.slot);
}

INLINE bool block_is_held(struct block block)
{
    return block.span->held_count &&
           (load_relaxed(&block.span->shared[block.slot / 64].held) & slot_bit(block.slot));
}

/* Removes the lowest run of set bits from a word's mask, and returns the bytes of those slots. */
INLINE struct range span_take_run(const struct span *span, size_t word, uint64_t *slots)
{
    uint64_t above = *slots + (*slots & -*slots);
    size_t first = (size_t)__builtin_ctzll(*slots);
    size_t end = above ? (size_t)__builtin_ctzll(above) : 64;
    *slots &= above;
    uintptr_t base = span->start + word * 64 * span->slot_bytes;
    return (struct range){base + first * span->slot_bytes, base + end * span->slot_bytes};
}

INLINE bool block_find_in(size_t unit, uintptr_t address, struct block *block)
{
    struct span *span = &SPAN_TABLE[unit];
    size_t offset = address % UNIT_BYTES;
    if (unlikely(offset >= load_acquire(&span->extent))) {
        span = &SPAN_TABLE[load_acquire(&HEAD_TABLE[unit])];
        offset = address - span->start;
        if (offset >= load_acquire(&span->extent))
            return false;
    }
    *block = (struct block){span, offset * span->reciprocal >> RECIPROCAL_SHIFT};
    return true;
}

/* Finds the slot around an address for which heap_has() holds. */
INLINE bool block_find(uintptr_t address, struct block *block)
{
    return block_find_in(heap_unit_of(address), address, block);
}

/* The same, if an allocated block starts just there. */
INLINE bool block_find_allocated_at(uintptr_t address, struct block *block)
{
    return block_find(address, block) && block_start(*block) == address &&
           block_is_allocated(*block);
}
