/* Hiding STOP_SIGNAL from a system call that it cuts short. Stops spare parked threads, but calls
 * made inside libc or by inline assembly are not parked, and requests reach any thread. */
#pragma once

#include "preload/calls/call.h"

#include <sys/ucontext.h>

/* What the thread's signal handlers have been up to. */
extern THREAD_LOCAL struct signal_history {
    uint32_t own_signals;
    uint32_t program_handlers;
} signal_history;

/* Makes a system call, parked, and goes on with it whenever only our signal interrupts it.
 * `began` is clock_stamp() at the start of its timeout, or 0. Returns the kernel's result. */
long restart_make_call(const struct call *call, uint64_t began);

/* At the end of our handler: if the signal cut a system call short, completes the call and puts
 * its result in the context. `before` is signal_history as the handler found it. */
void restart_interrupted(ucontext_t *context, struct signal_history before, uint64_t began);

/* At the end of a handler of the program's, whose interruption must stand. */
void restart_note_program_handler(const ucontext_t *context);
