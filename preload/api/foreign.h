/* Pointers outside the heap. They go back to the next allocator if that has ever handed out a
 * block, and are otherwise wild: a diagnosis and an abort. */
#pragma once

#include "heap/os/base.h"

void foreign_free(void *pointer);
void *foreign_realloc(void *pointer, size_t bytes);
size_t foreign_usable_size(void *pointer);
