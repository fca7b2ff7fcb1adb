/* The start and end of the process. */
#pragma once

#include "heap/os/base.h"

/* Reads the options and sets up the heap and the collector, once. The first allocation calls it,
 * which may be before any constructor, libc's included. */
void process_start(void);

/* False in a vfork child, which must not act for the process whose memory it borrows. */
bool process_is_self(void);

/* The process is about to end, by `signal` if that is not 0. Returns the status to end with. */
int process_finish(int status, int signal);
