#pragma once

#include <signal.h>
#include <stdbool.h>

/* A fatal signal that interrupts the allocator would find the heap locked, and no check could run.
 * If so, this arranges for it to come again in a moment, and the handler should just return. */
bool postpone_fatal_signal(const siginfo_t *info);
