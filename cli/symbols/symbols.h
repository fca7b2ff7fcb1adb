/* Names for the modules and offsets that the library records. */
#pragma once

#include "cli/reports/model.h"

/* The frames at a place, innermost first: those that were inlined, then the real one. If the
 * module cannot be read, that is just the place itself. */
struct stack symbols_resolve(struct frame place);

/* "cache", "table+0x40", or else the offset. */
const char *symbols_name_variable(struct frame place);
