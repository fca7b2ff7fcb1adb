#pragma once

#include "heap/os/base.h"

/* Whether a pointer this far into a block is how a well-known layout refers to the whole of it,
 * so that the block is reachable and not just possibly so. These are Valgrind's heuristics. */
bool interior_is_conventional(uintptr_t start, size_t bytes, size_t offset);
