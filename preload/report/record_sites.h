/* Writes the lists of sites in a report, and the table of frames that they refer to. */
#pragma once

#include "preload/leaks/survey.h"

/* A file that people read gets whole frames, with names. The command needs only their numbers. */
void record_sites_write(const struct survey *survey, bool spelled_out);

/* The lists of an assessment. They come first, since the table covers them too. */
void record_sites_write_assessed(const struct survey *survey, bool spelled_out);
