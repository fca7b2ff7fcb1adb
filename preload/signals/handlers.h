/* The program's signal handlers run behind a trampoline, because a handler in a parked thread may
 * move pointers or jump out. The program never sees the trampoline. */
#pragma once

#include "heap/os/base.h"

/* Finds handlers that were installed without libc, and puts them behind the trampoline too. */
void handlers_adopt_all(void);

/* From now on a signal whose default action ends the process calls process_finish() first. */
void handlers_catch_fatal_signals(void);
