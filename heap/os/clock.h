/* Time, in nanoseconds. */
#pragma once

#include "heap/os/sys.h"

#include <time.h>

#define MICROSECOND ((uint64_t)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

/* Monotonic. Asks the kernel itself, since libraries that fake time hook libc and allocate. */
static inline uint64_t clock_now(void)
{
    struct timespec now = {0};
    sys(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

static inline struct timespec clock_timespec(uint64_t nanoseconds)
{
    return (struct timespec){(time_t)(nanoseconds / SECOND), (long)(nanoseconds % SECOND)};
}
