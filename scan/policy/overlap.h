/* Whether marking beside the program pays, given that writes can be tracked. */
#pragma once

#include "scan/policy/outcome.h"

bool overlap_is_allowed(void);

/* What the program allocates during such a mark. */
size_t overlap_runway_bytes(void);

/* `interval` counts from the major collection before. */
void overlap_after_major(const struct outcome *outcome, uint64_t interval);
void overlap_after_abandon(void);
