/* Gives several runs the same standard input. A file is rewound. A pipe, socket or terminal reaches
 * every run through a pipe, and is recorded only as fast as the first run reads, since it may never
 * end. Any other device, or a closed descriptor, is left as it is. */
#pragma once

#include "cli/common.h"

#include <sys/types.h>

struct input {
    off_t start;    /* of a file; otherwise -1 */
    pid_t recorder; /* or 0 */
    int recording;
    struct recording_state *state; /* shared with the recorder */
};

/* Before the first run. It may replace this process's standard input. */
struct input input_record(void);

/* After the first run. 0, or the error that spoiled the recording. */
int input_stop(const struct input *input);

/* In the process that is about to execute a later run. */
void input_replay(const struct input *input);
