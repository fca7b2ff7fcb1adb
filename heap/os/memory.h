/* Pages from the kernel, always inside the zone. */
#pragma once

#include "heap/os/zone.h"

/* Maps zeroed, writable pages at exactly this address. False when the kernel has none to give. */
bool memory_map(uintptr_t start, size_t bytes);
bool memory_unmap(uintptr_t start, size_t bytes);

/* Gives the pages back but keeps the addresses. On success they read as zero. */
bool memory_purge(uintptr_t start, size_t bytes);

/* Zeroed storage for dustpan itself that is never given back, aligned to 64 bytes, and to a page
 * if the size is a multiple of one. Takes no lock, so it is safe during a stop and in a signal
 * handler. NULL when memory has run out. */
void *memory_take(size_t bytes);

/* An array that grows in place, so pointers into it stay valid. Set `limit`, leave the rest zero.
 * The limit costs addresses only. Callers serialise growth. */
struct area {
    size_t limit;
    char *bytes;
    size_t mapped;
};

/* Makes the first `bytes` usable; new ones are zero. False past the limit or out of memory. */
bool area_grow(struct area *area, size_t bytes);

/* Unmaps all but the first `bytes`. */
void area_shrink(struct area *area, size_t bytes);

INLINE bool area_ensure(struct area *area, size_t bytes)
{
    return likely(bytes <= area->mapped) || area_grow(area, bytes);
}

/* Replaces mapped pages by new ones, which undoes mprotect, madvise and mlock. */
bool memory_renew(uintptr_t start, size_t bytes);

/* Whether the process is within a few mappings of vm.max_map_count. */
bool memory_mappings_are_scarce(void);
