/* One-line messages on standard error, each headed "dustpan: ". */
#pragma once

#include "heap/os/base.h"

/* Notes which file is standard error. If the program later gives descriptor 2 to a data file,
 * message_print() stays out of it. */
void message_remember_stderr(void);
bool message_reaches_stderr(void);

void message_print(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void message_abort(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

#ifndef DUSTPAN_CHECKING
#define DUSTPAN_CHECKING 0
#endif

/* An invariant, which every build checks. */
#define CHECK(truth) \
    (likely(truth) ? (void)0 : message_abort("internal error at %s:%d", __FILE__, __LINE__))
