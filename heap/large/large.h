/* Large blocks: each is a span of its own, in whole units from the private jemalloc arena. */
#pragma once

#include "heap/os/lock.h"
#include "heap/settings.h"
#include "heap/span.h"

/* The lock of all large spans. Holding it also keeps every thread out of jemalloc. */
extern struct lock large_lock;

struct request {
    size_t bytes;
    size_t alignment; /* a power of two, or 0 */
    bool zero;
};

size_t large_capacity_for(size_t request);
void *large_allocate(struct request request, bool noted, enum allowance allowance);

/* False if the span is not that of an allocated large block. */
bool large_free(struct span *span);

/* As large_free(), for a caller that holds the lock. While spans are frozen, the block is left
 * for the next sweep to release. */
void large_release(struct span *span);

/* Changes the size without moving the block, where that is possible. */
bool large_resize(struct span *span, size_t bytes, enum allowance allowance);

/* Moves the first `bytes` of one block into another by remapping the pages, where that pays and is
 * possible. The source is then of no further use. */
bool large_move_pages(struct span *to, struct span *from, size_t bytes);

/* Small blocks have taken this much new memory: give back idle large memory in exchange. */
void large_make_way(size_t bytes);

/* Gives all idle memory back to the kernel, and returns how much that was. */
size_t large_purge(void);
size_t large_idle_bytes(void);
