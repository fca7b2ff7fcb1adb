/* Reports for people. */
#pragma once

#include "cli/reports/model.h"

struct text_style {
    FILE *out;
    bool color;
    size_t top; /* 0 shows all sites */
};

void text_print_report(struct text_style style, const struct report *report);
void text_print_growth(struct text_style style, const struct report *growth,
                       const struct report *now, const struct report *before);
