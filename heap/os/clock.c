#include "heap/os/clock.h"

int (*clock_source)(clockid_t clock, struct timespec *now);

static uint64_t first_stamp;
static uint64_t first_time;

uint64_t clock_now(void)
{
    struct timespec now = {0};
    if (clock_source)
        clock_source(CLOCK_MONOTONIC, &now);
    else
        sys(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

void clock_calibrate(void)
{
    first_stamp = clock_stamp();
    first_time = clock_now();
}

/* The order of the readings errs towards less time, so that no timeout ends early. */
uint64_t clock_since_stamp(uint64_t stamp)
{
    uint64_t lifetime = clock_now() - first_time;
    uint64_t now = clock_stamp();
    if (stamp < first_stamp || stamp >= now)
        return 0;
    return (uint64_t)((unsigned __int128)lifetime * (now - stamp) / (now - first_stamp));
}
