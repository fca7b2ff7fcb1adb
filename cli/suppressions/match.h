#pragma once

#include "cli/reports/model.h"
#include "cli/suppressions/rules.h"

/* Empties the sites that a rule matches, and the indirect leaks that were lost with those, and
 * marks the rules that were used. */
void rules_apply(struct rules *rules, struct report *report);
