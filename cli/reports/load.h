/* Reads reports, whether the library wrote them or this command did, and names their frames. */
#pragma once

#include "cli/reports/model.h"

/* Adds to `report`. Returns NULL, or what is wrong with the text. */
const char *report_parse(struct report *report, const char *text, size_t length);

/* Ends the command if the file is unreadable, cut off or no report. */
void report_load(struct report *report, const char *path);
