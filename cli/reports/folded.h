#pragma once

#include "cli/reports/model.h"

/* A line "outer;inner bytes" for each site, as flame graph tools read. */
void folded_print(FILE *out, const struct report *report);
