/* Sets up the environment that puts the library into a program. */
#pragma once

#include "cli/arguments.h"

#define LIBRARY_NAME "libdustpan.so"

/* Beside this command, or where `make install` puts it. NULL if it is in neither place. */
const char *preload_find_library(void);

/* Ends the command if the library cannot be preloaded. */
void preload_check(void);

/* Takes out the library of an outer launch. */
void preload_remove(void);

/* For the process that will execute the program. `channel` is 0 if no launcher listens. */
void preload_export(const struct invocation *invocation, uint64_t channel);
