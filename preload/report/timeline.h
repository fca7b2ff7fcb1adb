/* The history of collections, in a fixed space however long the run. Needs collector_lock, or a
 * process with one thread. */
#pragma once

#include "scan/stats.h"

/* Times count from here, unless a collection came earlier. */
void timeline_start(void);
void timeline_after_fork(void);
void timeline_add(const struct gc_event *event);

/* In nanoseconds. */
uint64_t timeline_elapsed(void);

/* Adds the member `timeline` to the object that is being written. */
void timeline_write(void);
