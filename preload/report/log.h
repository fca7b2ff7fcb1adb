/* The `log` option: a line of key=value for each collection. Callers hold collector_lock. */
#pragma once

#include "scan/stats.h"

/* `fresh` says that no earlier program in this process has written to it. */
void log_start(bool fresh);
void log_collection(const struct gc_event *event);
void log_before_confinement(void);
void log_around_exec(bool before);
void log_after_fork(void);
