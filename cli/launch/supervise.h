/* Runs the program as a child, while standing in for it towards whoever started the launcher. */
#pragma once

#include "cli/arguments.h"
#include "cli/inbox.h"

struct ending {
    pid_t pid;
    int status;       /* as from waitpid() */
    bool interrupted; /* the launcher was asked to end meanwhile */
};

/* Passes signals on and fills the inbox until the program ends. Leaves all signals blocked. */
struct ending supervise(const struct invocation *invocation, const char *path, struct inbox *inbox);

/* The program's exit status. If a signal ended the program, it ends this process too. */
int supervise_mirror(struct ending ending);
