/* One collection, from its plan to the start of its sweep. */
#pragma once

#include "scan/policy/policy.h"

/* The caller holds collector_lock, and the last sweep is complete. Returns false if the collection
 * goes on beside the program: a helper then has the lock, and releases it at the end. */
bool cycle_run(struct plan plan);

/* Counts a collection that did not take place, and says why if this is the first. */
void cycle_skip(const char *cause, const char *reason);

/* Whether a helper has the lock. */
bool cycle_overlaps(void);

/* Returns when that is over, or after the timeout. */
void cycle_await_overlap(uint64_t timeout);

/* Asks the helper to give up. */
void cycle_abandon(void);

/* In the child of a fork. */
void cycle_after_fork(void);
