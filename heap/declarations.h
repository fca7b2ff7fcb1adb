/* What the program has declared about blocks, through dustpan.h. A block may be pointer-free, which
 * costs a bit, and may have a record, which holds all the rest. Both end before its slot is free.
 *
 * A span with declarations has no fast owner, so each of its frees is seen. Writers hold a lock of
 * the heap, so a stop or a fork never finds one at work. */
#pragma once

#include "heap/os/memory.h"
#include "heap/span.h"

struct record {
    uintptr_t start;     /* of the block; 0 while the record is vacant */
    uint32_t generation; /* rises when the block goes, before `start` changes */
    uint32_t keeps;
    uint32_t soft_references;
    union {
        uint32_t notices; /* see notices.h */
        uint32_t next_vacant;
    };
    bool exempt;          /* kept for good */
    bool has_added_roots; /* or has had */
};

/* Names a block without keeping it. It lapses when the block goes, and needs no release. */
struct handle {
    uint32_t record; /* 0 names nothing */
    uint32_t generation;
};

struct span_declarations {
    struct span_declarations *next_spare;
    size_t count; /* of set bits and records */
    uint64_t pointer_free[MOST_SPAN_WORDS];
    uint32_t records[]; /* by slot */
};

extern struct declarations {
    struct area by_unit; /* a pointer for each span that has had a declaration */
    struct area records; /* never shrinks; the first is not used */
    uint32_t last_record;
    bool any_pointer_free; /* ever */
    bool any_soft;
} declarations;

/* These take a pointer anywhere into an allocated block. Given any other, or when out of memory,
 * they return false or the handle of nothing. */
bool declare_pointer_free(const void *pointer);
bool declare_kept(const void *pointer);
bool declare_released(const void *pointer);
bool declare_exempt(const void *pointer);
bool declare_watched(const void *pointer, uintptr_t token);

enum referrer { REFERRER_WEAK, REFERRER_SOFT, REFERRER_ADDED_ROOTS };
struct handle declare_referent(const void *pointer, enum referrer referrer);

void declarations_drop_soft_reference(struct handle handle);
bool declarations_take_notice(uintptr_t *token);

/* The program frees a block, whose notices are then cancelled. If it `lingers`, because free is
 * ignored, it stays pointer-free until it is reclaimed. */
void declarations_end(struct block block, bool lingers);

/* realloc has moved a block. Its declarations follow it, and its handles lapse. */
void declarations_move(const void *to, struct block from);

/* For the collector, which holds the span's lock. */
void declarations_reclaim(struct span *span, size_t word, uint64_t slots);
void declarations_discard(struct span *span);

/* After a complete mark, with the world stopped: the handles of unmarked blocks lapse, and their
 * notices are posted. */
void declarations_end_unmarked(void);

/* For tables that a stop reads, and that belong to no span. */
void declarations_lock(void);
void declarations_unlock(void);

INLINE struct span_declarations *declarations_of(const struct span *span)
{
    size_t unit = (size_t)(span - SPAN_TABLE);
    return likely(unit >= load_acquire(&declarations.by_unit.mapped) / sizeof(void *))
               ? NULL
               : load_acquire((struct span_declarations **)declarations.by_unit.bytes + unit);
}

INLINE bool span_has_declarations(const struct span *span)
{
    const struct span_declarations *declared = declarations_of(span);
    return declared && load_relaxed(&declared->count);
}

INLINE uint64_t span_word_pointer_free(const struct span *span, size_t word)
{
    const struct span_declarations *declared = declarations_of(span);
    return declared ? load_relaxed(&declared->pointer_free[word]) : 0;
}

INLINE bool block_is_pointer_free(struct block block)
{
    return span_word_pointer_free(block.span, block.slot / 64) & slot_bit(block.slot);
}

INLINE bool block_has_declarations(struct block block)
{
    const struct span_declarations *declared = declarations_of(block.span);
    return declared &&
           (load_relaxed(&declared->records[block.slot]) || block_is_pointer_free(block));
}

/* The bytes of a block that may hold pointers: all, or none. */
INLINE size_t block_scanned_bytes(struct block block)
{
    return block_is_pointer_free(block) ? 0 : block.span->slot_bytes;
}

INLINE struct record *record_at(uint32_t number)
{
    return (struct record *)declarations.records.bytes + number;
}

/* The block's start, or 0. Takes no lock: a stop either finds the address in a register and keeps
 * the block, or comes earlier and makes the handle lapse. */
INLINE uintptr_t handle_resolve(struct handle handle)
{
    if (!handle.record || handle.record > load_acquire(&declarations.last_record))
        return 0;
    uintptr_t start = load_acquire(&record_at(handle.record)->start);
    return load_relaxed(&record_at(handle.record)->generation) == handle.generation ? start : 0;
}
