/* The short text that the library prints itself when no launcher takes its report. */
#pragma once

#include "preload/leaks/survey.h"

void summary_print(const struct survey *survey, int fd);

/* Whether it is worth printing for a process other than the launched one. */
bool summary_has_news(const struct survey *survey);
