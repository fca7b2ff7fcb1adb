/* Reading /proc. Paths are relative to it, such as "thread-self/maps": "self" stops working once
 * the main thread has left. An open takes the lowest free descriptor for a while, so it belongs
 * in a stop, where the program cannot notice. */
#pragma once

#include "heap/os/base.h"

/* Keeps /proc within reach, for a process that is about to change its root. */
void proc_keep(void);

/* These return -errno on failure. */
long proc_open(const char *path);
long proc_link_count(const char *path);

/* Calls `visit` on each line of an open file, without its newline and cut to a few KiB. Closes the
 * descriptor, which may be an error. Returns 0 or -errno. Needs 8 KiB of stack. */
long proc_each_line(long fd, void (*visit)(const char *line, void *context), void *context);

/* Calls `visit` on each entry of a directory that is named by a number. Returns 0 or -errno. */
long proc_each_number(const char *path, void (*visit)(int number, int directory, void *context),
                      void *context);

/* The number after the first line that starts with `prefix`, or `otherwise`. Closes `fd`. */
uint64_t proc_number_after(long fd, const char *prefix, uint64_t otherwise);
