/* The files that options name for writing. */
#pragma once

#include "cli/common.h"
#include "preload/options/options.h"

/* Ends the command unless the file can be written. Takes NULL. */
void output_check(const char *option, const char *pattern);

/* Checks --log, and empties it. The library only appends, as it cannot tell a launch from a later
 * exec. Takes NULL. */
void output_start_log(const char *pattern);

/* Whether the name of any file that gets the report passes the test. */
bool output_any(const struct options *settings, bool (*test)(const char *pattern));
bool output_is_stdout(const char *pattern);

/* Opens and empties the file. Complains and gives NULL if it cannot. */
FILE *output_open(const char *pattern, uint64_t pid, uint64_t number);

/* Complains and gives false if anything failed to be written. */
bool output_close(FILE *file, const char *pattern);
