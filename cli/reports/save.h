/* Writes a report as JSON. docs/reports.md describes the form. */
#pragma once

#include "cli/reports/model.h"

/* `descendants` and `growth` may be NULL. */
void report_save(FILE *file, const struct report *report, const struct report *descendants,
                 const struct report *growth);
