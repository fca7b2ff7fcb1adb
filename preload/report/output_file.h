/* A file that an option names. Only the launched process writes it, unless the name has %p. Once
 * open it stays so, out of the program's way, since it may be out of reach later. */
#pragma once

#include "heap/os/descriptor.h"

struct output_file {
    const char *pattern; /* NULL if this process does not write it */
    struct kept_fd kept;
    bool complained;
    bool confined; /* the process may no longer be able to open it */
};

/* `pattern` may be NULL. */
void output_file_start(struct output_file *file, const char *pattern);
void output_file_after_fork(struct output_file *file);

/* Around exec: lets the next program have a file that it might not be able to open. */
void output_file_bequeath(struct output_file *file, bool bequeath);

/* Opens it if need be. -1 if it is not this process's, or cannot be opened. */
int output_file_get(struct output_file *file);

/* False for a stream, a pipe or a terminal. */
bool output_file_empty(struct output_file *file);

/* Takes the result of a write. The first failure is reported, and the program goes on. */
void output_file_check(struct output_file *file, long result);
