/* The heap as a whole: what upper layers call when the fast paths do not apply. */
#pragma once

#include "heap/large/large.h"
#include "heap/local_heap.h"

/* Once, before any other call and after heap_settings is filled in. */
void heap_start(void);

/* Allocates from a heap that the caller is using. NULL when that would take more than the
 * allowance, or more than the kernel gives. */
void *heap_allocate(struct local_heap *heap, struct request request, enum allowance allowance);

/* The value for local_heap.fast_limit under the present settings. */
size_t heap_fast_limit(void);

/* These take a pointer for which heap_has() holds. Unless it is the start of an allocated block,
 * they name the misuse and abort. */
struct block heap_claim(void *pointer, const char *verb);
void heap_free(void *pointer);

/* Where free is ignored, the heap still notes it for blocks from this size on. They then count as
 * free in the census, and stale pointers keep only so much of them alive: see sweep.c. */
#define DISOWNED_SLOT_BYTES PAGE_BYTES
void heap_disown(void *pointer);

/* heap_has(pointer) must hold. A unit that does not begin a span has extent 0. */
INLINE bool heap_ignores_silently(const void *pointer)
{
    const struct span *span = &SPAN_TABLE[heap_unit_of((uintptr_t)pointer)];
    return load_relaxed(&span->extent) && span->slot_bytes < DISOWNED_SLOT_BYTES;
}

/* Makes a block hold `bytes` where it lies, if that is possible and wastes little. */
bool heap_resize(struct block block, size_t bytes, enum allowance allowance);

/* Fills a new block from one that is about to be freed. */
void heap_move_contents(void *to, struct block from, size_t bytes);

INLINE size_t heap_usable_bytes(struct block block)
{
    return block.span->slot_bytes - 1;
}

/* What heap_usable_bytes() would be for a request. */
size_t heap_usable_bytes_for(struct request request);

/* The program changed the protection, advice or backing of pages that may be the heap's. */
void heap_note_altered(struct range range, enum alteration alteration);

bool heap_has_small_blocks_in(struct range range);

/* Gives idle memory back to the kernel, and returns how much. heap_trim() first gives up the
 * caller's active spans, so it must not interrupt an allocation. */
size_t heap_purge_idle(void);
size_t heap_trim(void);

/* How much the heap grows if the request needs a new span. */
size_t heap_growth_for(struct request request);

struct heap_census {
    size_t small_allocated;
    size_t small_free;
    size_t large_allocated;
    size_t large_blocks;
    size_t idle;
};

struct heap_census heap_take_census(void);

/* Takes every lock of the heap, so that only the lock-free paths can run. False, holding none,
 * if a thread keeps one past the deadline. */
bool heap_lock_all(uint64_t deadline);
void heap_unlock_all(void);
