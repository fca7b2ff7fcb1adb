/* A timer for the collector's work that no allocation sets off. It exists only while there is such
 * work in sight, and sends STOP_SIGNAL. */
#pragma once

#include "heap/os/base.h"

/* From the slow paths, with no lock held. */
void ticker_watch(void);

/* From the handler. `safe` says that the thread holds none of our locks. */
void ticker_expired(bool safe);

/* Until the next ticker_watch(). */
void ticker_cancel(void);

/* In the child of a fork, which inherits no timer. */
void ticker_after_fork(void);

bool ticker_is_armed(void);
