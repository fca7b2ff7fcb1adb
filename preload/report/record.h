/* Writes this process's report as JSON, with modules and offsets for the command to name. */
#pragma once

#include "preload/leaks/survey.h"

struct record {
    const char *event; /* "start", "exit", "signal", "exec", "snapshot" or "stats" */
    int signal;
    const struct survey *survey;
    bool compact; /* all frames go by number, even in a file */
};

/* Keeps the command line, which the program may overwrite. */
void record_start(void);

const char *record_program(void);

/* `token` is 0 for a file. Returns 0 or -errno. */
long record_write(const struct record *record, int fd, uint64_t token);
