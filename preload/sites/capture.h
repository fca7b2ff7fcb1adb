/* Gives the site of the calling thread's stack. */
#pragma once

#include "heap/os/base.h"

/* `caller` is the return address of the exported function. Call it with no lock held. */
uint32_t sites_capture(uintptr_t caller);

/* From the library's constructor. */
void capture_start(void);
void capture_before_fork(void);
void capture_after_fork(bool in_child);
