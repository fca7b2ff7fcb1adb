/* An assessment for people. */
#pragma once

#include "cli/reports/words.h"

/* The report must be assessed. */
void assessment_print(struct text_style style, const struct report *report);
