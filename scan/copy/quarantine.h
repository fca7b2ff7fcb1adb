/* The check on relocation. Vacated slots stay out of use for some collections: pages that hold
 * nothing else are made inaccessible, and the rest is filled with a pointer that faults when it is
 * followed. A stale use is then reported with its cause. */
#pragma once

#include "heap/span.h"

/* With the world stopped. `vacated` has a mask for each word. False if there is no room. */
bool quarantine_take(struct span *span, const uint64_t *vacated);

/* With the world running and the collector's lock held: frees slots that have served their time. */
void quarantine_expire(void);

/* If the address lies in a vacated slot, or was read from one, says so and returns true. Safe in a
 * signal handler. */
bool quarantine_explain(uintptr_t address);
