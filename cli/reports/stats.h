#pragma once

#include "cli/reports/model.h"

/* Lists the `gc` fields, one to a line. */
void stats_print(FILE *out, const struct process *process);
