/* The private jemalloc arena, which places, splits and merges large blocks in the heap's range.
 * Its sizes are all whole units, so every block starts on a unit without being asked to.
 * Callers hold large_lock, except where a function says otherwise. */
#pragma once

#include "heap/os/base.h"

/* The size that the arena would give for these bytes. Needs no lock. */
size_t arena_capacity_for(size_t bytes);

uintptr_t arena_allocate(size_t capacity, size_t alignment);
bool arena_resize(uintptr_t block, size_t capacity);
void arena_free(uintptr_t block);

/* Unmaps all freed memory. Nothing else does. */
void arena_purge(void);

/* In use or idle. Needs no lock. */
size_t arena_mapped_bytes(void);

/* Units are zero from being mapped until they are noted as written. The owner of a block may ask
 * about it without the lock. */
void arena_note_written(struct range range);
bool arena_was_written(uintptr_t address);
