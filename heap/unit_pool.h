/* The supply of units for spans of small blocks. Resident units go out first, lowest address
 * first, and those beyond the retention limit go back to the kernel, highest first. */
#pragma once

#include "heap/os/lock.h"

extern struct lock unit_pool_lock;

/* Takes 1 or WIDE_SPAN_UNITS units, and tells whether they are zero. 0 when out of memory.
 * `light_use` says that few of their pages may be touched. */
uintptr_t unit_pool_take(size_t count, bool light_use, bool *zero);
void unit_pool_give(uintptr_t start, size_t count);

/* Gives up to this much idle memory back to the kernel, and returns how much that was. */
size_t unit_pool_purge(size_t bytes);
size_t unit_pool_idle_bytes(void);
