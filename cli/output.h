/* The files that options name for writing. */
#pragma once

#include "cli/common.h"

/* Ends the command unless the file can be written. Takes NULL. */
void output_check(const char *option, const char *pattern);

/* Opens and empties the file. Complains and gives NULL if it cannot. */
FILE *output_open(const char *pattern, uint64_t pid, uint64_t number);

/* Complains and gives false if anything failed to be written. */
bool output_close(FILE *file, const char *pattern);
