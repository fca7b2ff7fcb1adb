/* Writes this process's report as a web page. */
#pragma once

#include "preload/report/record.h"

/* Returns 0 or -errno. */
long page_write(const struct record *record, int fd);
