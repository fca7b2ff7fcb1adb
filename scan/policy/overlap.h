/* Whether marking beside the program pays, given that writes can be tracked. */
#pragma once

#include "scan/policy/outcome.h"

bool overlap_is_allowed(void);

/* What the program allocates during such a mark. */
size_t overlap_runway_bytes(void);

/* Whether this many faults in this time say that the mark had better stop the program. */
bool overlap_is_swamped(size_t faulted_pages, uint64_t time);

/* `interval` counts from the major collection before. */
void overlap_after_major(const struct outcome *outcome, uint64_t interval);
void overlap_after_abandon(void);
