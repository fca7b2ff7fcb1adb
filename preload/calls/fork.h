/* Every way of making a process or a thread that libc does not tell us of by itself. */
#pragma once

#include "heap/os/base.h"

/* Must come before any other fork handler is registered: then ours lock the heap last, and unlock
 * it first. */
void fork_register_handlers(void);

/* For a clone or clone3 through syscall(), with its first two arguments. Tells whether it is a
 * plain fork, for call_fork(). */
bool fork_inspect_clone(long number, long first, long second);
