/* LeakSanitizer's calls that exempt blocks, which programs reach through weak symbols. */
#pragma once

#include "heap/os/base.h"

/* How deep this thread is in __lsan_disable(). */
extern THREAD_LOCAL unsigned lsan_disabled;

/* For a block that this thread has allocated or resized while that is not 0. */
void lsan_exempt_new(const void *block);
