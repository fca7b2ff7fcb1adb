/* Threads that work for one collection and then end. libc does not know them, they have all
 * signals blocked, and they must not call anything that needs libc's thread state.
 * All of this runs under the collector's lock. */
#pragma once

#include "heap/os/base.h"

enum { MOST_HELPERS = 16 };

/* Starts helper number `index`, after waiting for its last incarnation. The caller has all signals
 * blocked. False if the kernel refuses. */
bool helper_start(size_t index, void (*work)(void *), void *argument);

/* Returns once the kernel no longer counts the thread, unless that is the caller. */
void helper_await_exit(size_t index);
void helpers_await_exit(void);

/* In the child of a fork. */
void helpers_forget(void);
