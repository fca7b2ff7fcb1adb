/* One report against an earlier one. */
#pragma once

#include "cli/reports/model.h"

/* Takes out of each leak as much as the baseline has for the same functions. Lines and offsets
 * are ignored where there are names, so a baseline outlasts a rebuild. */
void report_subtract_baseline(struct report *report, const struct report *baseline);

/* The stacks that hold more than before, by how much, largest first. A stack's kind and chain are
 * those of the part of it that grew most. */
struct report report_growth(const struct report *now, const struct report *before);
