/* Runs tables of blocking calls, each in a thread of its own, while another thread churns.
 * A program's first argument, if it has one, names the only row to run. */
#pragma once

#include "tests/support/case.h"

enum { WAIT_MS = 400 };

#define WAIT_TIMESPEC (&(struct timespec){.tv_nsec = WAIT_MS * 1000000L})
#define WAIT_TIMEVAL (&(struct timeval){.tv_usec = WAIT_MS * 1000L})

struct timed_wait {
    const char *name;
    /* Waits for nothing, and tells whether the call reported a plain timeout. */
    bool (*times_out)(void);
    long ms; /* that the wait should take */
};

/* clang-format off */
#define TIMED(function) {#function, function, WAIT_MS}
/* clang-format on */

/* Repeats each wait for as long as the churn lasts; the main thread repeats the first as well. */
void run_timed_waits(char **argv, const struct timed_wait *rows, int count);

/* The time on `clock` that is WAIT_MS from now. */
const struct timespec *deadline(clockid_t clock);

struct endless_wait {
    const char *name;
    /* Blocks until `release` is called, and tells whether the call then did its whole job. */
    bool (*block)(void);
    void (*release)(pthread_t blocked);
};

void run_endless_waits(char **argv, const struct endless_wait *rows, int count);
