/* Blocking with the thread parked. */
#pragma once

#include "preload/calls/call.h"
#include "scan/threads/thread.h"

/* Runs `work` parked, if the thread can be. `began` is clock_stamp() at the start of a relative
 * timeout, or 0. The call's arguments stay roots meanwhile. */
long park_around(call_handler *work, const struct call *call, uint64_t began);

/* For signal handlers, which may move pointers: leaves the parked state, and returns to it. */
struct interlude {
    struct thread_position position;
    bool was_parked;
};

struct interlude park_suspend(void);
void park_resume(struct interlude interlude);
