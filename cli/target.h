/* A running process under dustpan, to be asked things. */
#pragma once

#include "cli/inbox.h"
#include "preload/report/protocol.h"

struct target {
    pid_t pid;
    int directory; /* in /proc; it goes on meaning this process if the pid is used again */
};

/* Ends the command, having sent nothing, unless the process is under dustpan and ours to ask. */
struct target target_open(const char *operand);

/* The answer has no text if the process has ended. Ends the command if none comes in time. */
struct letter target_ask(struct target target, enum request_kind kind, double timeout_seconds);
