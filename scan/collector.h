/* One thread at a time acts as the collector. scan/gc.c decides when, and what for. */
#pragma once

#include "scan/policy/policy.h"

/* Waits for other threads' stops and sweeps, but for a concurrent mark only to end it. False if it
 * gave up, or the thread is the collector already, or is a vfork child. */
bool collector_enter(uint64_t deadline, bool end_overlap);
void collector_leave(void);

/* ---- Between those two */

/* False if a helper has taken over, lock and all. */
bool collector_collect(struct plan plan);

/* Goes on with the last collection's sweep, if that is pending. */
void collector_sweep(size_t bytes);
bool collector_sweep_is_pending(void);

/* ---- At any time */

/* The static reason why nothing is reclaimed any more, or NULL. */
const char *collector_declined(void);
void collector_decline(const char *reason);

/* In the child of a fork. */
void collector_forget_parent(void);
