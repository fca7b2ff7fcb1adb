#pragma once

#include "cli/reports/model.h"

/* Writes an entry in Valgrind's form for each leak. Frames without a name go by module and offset.
 */
void rules_generate(FILE *out, const struct report *report);
