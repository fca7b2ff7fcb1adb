/* Each returns the exit status. */
#pragma once

#include "cli/arguments.h"

int command_run(struct invocation *invocation);
int command_leaks(struct invocation *invocation);
int command_assess(struct invocation *invocation);
int command_stats(struct invocation *invocation);
int command_collect(struct invocation *invocation);
int command_snapshot(struct invocation *invocation);
int command_report(struct invocation *invocation);
int command_doctor(struct invocation *invocation);
