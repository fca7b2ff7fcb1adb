/* Finds the program to launch, and makes sure that preloading will reach it. */
#pragma once

#include "cli/common.h"

/* The path to execute. Ends the command with 127 or 126, and the reason, if there is none. */
const char *program_resolve(const char *name);

/* Ends the process with 126 or 127 if it fails. */
_Noreturn void program_execute(const char *path, char **arguments);
