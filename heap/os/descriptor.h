/* Descriptors that dustpan keeps open in the program's table. They sit near the top of it and
 * close on exec. The program may still close or replace one, so each use checks what is there. */
#pragma once

#include "heap/os/base.h"

/* Must have static storage. All zero is "none". Callers serialise changes. */
struct kept_fd {
    int fd;
    bool guarded; /* it could not be opened again, so close() and closefrom() pass over it */
    uint64_t device;
    uint64_t inode;
};

/* Takes over `fd`, which may be an error, and moves it out of the way. False, with `fd` closed,
 * if there is no room. */
bool kept_fd_adopt(struct kept_fd *kept, long fd, bool guarded);

/* The descriptor, or -1 if there is none or it is no longer ours. */
int kept_fd_get(const struct kept_fd *kept);
void kept_fd_close(struct kept_fd *kept);

/* Makes a system call that creates descriptors for a moment. If the program has used up its soft
 * limit, they come from between that and the hard one. */
long descriptor_create(long number, long a, long b, long c);
/* A pipe of that kind, which never blocks. */
long descriptor_pipe(int ends[2]);

/* The lowest guarded descriptor from `first` to `last`, or -1. */
int kept_fd_first_guarded(unsigned first, unsigned last);
