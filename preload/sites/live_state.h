/* Finds where the program's part of the calling thread's stack begins. */
#pragma once

#include "scan/leaks/live_roots.h"

/* The state of the frame that called dustpan or was interrupted by it, or that called exit(),
 * abort() or the like. The frames below are full of words left from earlier calls, which would hide
 * leaks. `fatal_signal` may be 0. */
struct live_state live_state_find(int fatal_signal);
