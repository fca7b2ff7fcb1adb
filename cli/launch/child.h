/* What all the launcher's children need. These end the command if they fail. */
#pragma once

#include "cli/common.h"

#include <sys/types.h>

/* As fork(), but the child is killed if the launcher is. */
pid_t child_start(void);

struct pipe {
    int reader;
    int writer;
};

/* Both ends close on exec. */
struct pipe child_pipe(void);

/* A signalfd for all signals, which the caller has blocked. */
int child_watch_signals(void);

/* Whether the signal asks the launcher to end, as Ctrl-C does. */
bool child_is_interruption(int number);
