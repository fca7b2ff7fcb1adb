/* Writes the lists of sites in a report, and the table of frames that they refer to. */
#pragma once

#include "preload/leaks/survey.h"

/* A JSON file gets whole frames, with names. A page gets their numbers and a table with names, and
 * the command a table without. */
void record_sites_write(const struct survey *survey, bool spelled_out, bool named);

/* The lists of an assessment. They come first, since the table covers them too. */
void record_sites_write_assessed(const struct survey *survey, bool spelled_out);
