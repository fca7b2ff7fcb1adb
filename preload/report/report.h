/* Takes a process's report and sees that it arrives: at the launcher, in a file, or on standard
 * error. Those that write run within world_enter(). */
#pragma once

#include "preload/report/protocol.h"
#include "scan/leaks/live_roots.h"

void report_start(void);
void report_after_fork(void);
void report_before_confinement(void);
void report_around_exec(bool before);
/* What an assessment has proved must outlast the program that proved it. */
void report_hidden_before_exec(void);

/* Whether report_finish() has anything to do. Needs no lock. */
bool report_is_wanted(void);

/* Returns the status that `error-exitcode` asks for, or 0. */
unsigned report_finish(int signal, const struct live_state *caller);

void report_answer(enum request_kind kind, uint64_t token, const struct live_state *caller);
