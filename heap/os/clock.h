/* Time, in nanoseconds. */
#pragma once

#include "heap/os/sys.h"

#include <time.h>

#define MICROSECOND ((uint64_t)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

/* libc's own clock_gettime, once an upper layer has found it behind any library that fakes time.
 * Until then the kernel is asked. */
extern int (*clock_source)(clockid_t clock, struct timespec *now);

/* Monotonic. */
uint64_t clock_now(void);

/* A reading that costs almost nothing, and the time that has passed since. */
INLINE uint64_t clock_stamp(void)
{
    return __builtin_ia32_rdtsc();
}

void clock_calibrate(void);
uint64_t clock_since_stamp(uint64_t stamp);

static inline struct timespec clock_timespec(uint64_t nanoseconds)
{
    return (struct timespec){(time_t)(nanoseconds / SECOND), (long)(nanoseconds % SECOND)};
}
