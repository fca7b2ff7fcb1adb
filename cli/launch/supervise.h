/* Runs the program as a child, while standing in for it towards whoever started the launcher. */
#pragma once

#include "cli/arguments.h"
#include "cli/inbox.h"

struct ending {
    pid_t pid;
    int status; /* as from waitpid() */
};

/* Passes signals on and fills the inbox until the program ends. */
struct ending supervise(const struct invocation *invocation, const char *path, struct inbox *inbox);

/* The program's exit status. If a signal ended the program, it ends this process too. */
int supervise_mirror(struct ending ending);
