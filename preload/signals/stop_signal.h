/* The handler of STOP_SIGNAL: it answers stops, requests from other processes and the idle timer,
 * and passes glibc's own use of the signal on. */
#pragma once

#include "heap/os/base.h"

void stop_signal_start(void);

/* Tells whether the handler had to be put in place. */
bool stop_signal_install(void);

/* Before exec, after which the signal would be fatal, and after an exec that failed. The caller has
 * excluded collections. */
void stop_signal_ignore(void);
void stop_signal_heed_again(void);
