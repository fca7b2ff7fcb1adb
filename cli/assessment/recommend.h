/* What to run next, and why. */
#pragma once

#include "cli/assessment/verdict.h"

/* The assessment's `recommendation`, as a new reference. */
json_t *recommend(const struct report *report, const struct judgement *judgement);
