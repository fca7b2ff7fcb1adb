/* Transfers that block until they are complete, unless a signal cuts them short. */
#pragma once

#include "preload/calls/call.h"

/* If `call` is one and has moved only `done` bytes, gives the call for the next contiguous part,
 * whose length is args[2]. */
bool transfer_remainder(const struct call *call, long done, struct call *rest);

/* The bytes that such a call asks to move. */
long transfer_length(const struct call *rest);
