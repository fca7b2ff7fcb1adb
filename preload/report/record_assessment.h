/* Writes the `assessment` of a report. */
#pragma once

#include "preload/leaks/survey.h"

/* Without survey->assessment it is inconclusive, for survey->unchecked_reason. */
void record_assessment_write(const struct survey *survey, bool spelled_out);
