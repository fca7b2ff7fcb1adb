/* --compare: runs the program again, unseen, on glibc and then with free ignored. */
#pragma once

#include "cli/launch/supervise.h"

#include <jansson.h>

struct reruns;

/* Just before the first run. Both processes are forked now and wait, since a process's peak memory
 * includes what it had before exec, and the launcher will grow. */
struct reruns *reruns_prepare(const struct invocation *invocation, const char *path);

/* After the first run, with all signals blocked. Gives the assessment's `comparison`, or complains
 * and gives NULL. A signal that interrupts a rerun becomes the status in `first`. */
json_t *reruns_compare(struct reruns *reruns, struct ending *first);
