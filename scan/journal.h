/* Counts each collection and pause for gc_stats_read(), and passes it on as an event. Callers hold
 * the collector's lock. */
#pragma once

#include "scan/policy/outcome.h"
#include "scan/stats.h"

/* `event` gives the cause, the sizes before, and a skip reason if there is one. The first skip is
 * explained on standard error. */
void journal_collection(struct gc_event event, const struct outcome *outcome);

/* The pauses of a collection that was given up. */
void journal_pauses(const struct outcome *outcome);

/* A stop that was made for copying. */
void journal_stop(const char *cause, const char *kind, uint64_t pause, size_t bytes_before);

/* In the child of a fork, whose statistics are its own. */
void journal_after_fork(void);
