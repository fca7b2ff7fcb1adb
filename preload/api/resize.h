/* What realloc() and malloc_usable_size() share with their relatives. `caller` is the return
 * address of the exported function. */
#pragma once

#include "heap/heap.h"

/* `request` gives the new size, and what a block must be like if it has to move. */
void *allocate_resized(void *pointer, struct request request, uintptr_t caller);
bool allocate_resize_in_place(void *pointer, size_t bytes, uintptr_t caller);
size_t allocate_usable_size(void *pointer, uintptr_t caller);
size_t allocate_usable_size_for(struct request request);
