/* What the malloc family does in an assessment: it keeps the ledger, and sets off probes. `caller`
 * is the return address of the exported function. */
#pragma once

#include "scan/assess/ledger.h"

/* Allocates, by a function that notes the block and leaves no trace on the stack. */
void *watch_allocate(void *(*allocate)(size_t bytes, size_t alignment, uintptr_t caller),
                     size_t bytes, size_t alignment, uintptr_t caller);

/* These take a pointer for which heap_has() holds, and pass over one that is no block's start. */
void watch_free(void *pointer, uintptr_t caller);
/* Before realloc() or malloc_usable_size() looks at a block. */
void watch_use(void *pointer, uintptr_t caller);

/* A block was resized where it lies. */
void watch_resized(struct block block, size_t old_slot_bytes);
/* A block that realloc() has moved is about to be freed at once. */
void watch_moved(struct block block);
