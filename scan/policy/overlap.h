/* Whether marking beside the program pays, given that writes can be tracked. */
#pragma once

#include "scan/policy/outcome.h"

bool overlap_is_allowed(void);

/* What the program allocates during such a mark. */
size_t overlap_runway_bytes(void);

/* During one: whether the program writes so much that chasing it further only adds to the loss. */
bool overlap_is_hopeless(const struct outcome *so_far);

/* `interval` counts from the major collection before. */
void overlap_after_major(const struct outcome *outcome, uint64_t interval);
void overlap_after_abandon(void);
