/* Collecting while the program is idle. Once much garbage has probably built up, a timer sends
 * STOP_SIGNAL, and a collection follows if nothing was allocated in the meantime. */
#pragma once

#include "heap/os/base.h"

/* From an allocation that has been to the collector. */
void idle_watch(void);

/* From the handler. `safe` says that the thread holds none of our locks. */
void idle_expired(bool safe);

/* In the child of a fork, which inherits no timer. */
void idle_after_fork(void);
