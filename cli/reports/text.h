/* Leak reports for people. */
#pragma once

#include "cli/reports/words.h"

void text_print_report(struct text_style style, const struct report *report);
void text_print_growth(struct text_style style, const struct report *growth,
                       const struct report *now, const struct report *before);
