/* Timeouts that belong to a descriptor and not to a call: a socket's SO_RCVTIMEO and SO_SNDTIMEO,
 * and a terminal's VTIME. They start afresh each time a call is made. Times are in nanoseconds. */
#pragma once

#include "preload/calls/call.h"

/* Makes an interrupted call again, for what is left of the timeout of its first argument, if that
 * has one. Returns the kernel's result. */
long descriptor_timeout_resume(const struct call *call, bool sending, uint64_t elapsed);

/* How long a read waits for its first byte, or 0 if this is no terminal with such a limit. */
uint64_t descriptor_timeout_of_terminal(int fd);
