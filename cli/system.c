/* The door to the kernel for code that is shared with the library. The command installs no seccomp
 * filter, so there is none to check a call against. */
#include "heap/os/clock.h"

long sys_checked(long number, long a, long b, long c, long d, long e, long f)
{
    return sys_unchecked(number, a, b, c, d, e, f);
}

uint64_t clock_now(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}
