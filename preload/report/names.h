/* Function names from a module's own symbol table, for reports that the command does not pass on.
 * It adds files, lines and inlined frames when it reads one. One caller at a time. */
#pragma once

#include "preload/sites/frames.h"

/* Valid until the next call. NULL if the file is out of reach or has no such symbol. */
const char *names_function(const struct frame *frame);

void names_release(void);
