/* When and where to alias. Fragmentation that is large and lasting starts an episode, which works
 * through the sparse spans, emptiest first, in stops that keep to the pause goal.
 * All but compaction_may_pay() run under the collector's lock. */
#pragma once

#include "heap/os/base.h"

/* Of spans that are at least half empty. */
#define COMPACTION_LEAST_BYTES (16 * MIB)

/* Whether compaction_tick() should be called from now on. */
bool compaction_may_pay(void);

/* Returns the time until it should be called again, or 0. */
uint64_t compaction_tick(void);

/* For the stress option: aliases whatever can be, now. */
void compaction_force(void);

/* Undoes the aliases of the spans in a range. */
void compaction_undo(struct range range);

/* Undoes everything, and backs off in case another fork follows. */
void compaction_before_fork(void);

/* In the child, which leaves alone the pages that it shares with its parent. */
void compaction_after_fork(void);

/* Undoes everything, for good. */
void compaction_disable(void);
