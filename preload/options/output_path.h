/* What the name of an output file means. Shared by the library and the command. */
#pragma once

#include "heap/os/base.h"

#include <limits.h>

/* Whether the name has %p or %n, as `letter` says. */
bool output_path_has(const char *pattern, char letter);

/* Replaces %p, %n and %%. False if the result is too long. */
bool output_path_expand(const char *pattern, uint64_t pid, uint64_t number,
                        char path[static PATH_MAX]);

/* Puts the present directory before a relative name. */
bool output_path_pin(const char *pattern, char absolute[static PATH_MAX]);

/* Whether it names a descriptor, as /dev/stderr does. Such a file is never emptied. */
bool output_path_is_stream(const char *path);

/* Opens for appending, and creates the file if need be. Returns a descriptor or -errno; a link
 * that someone may have planted gives -ELOOP or -EMLINK. */
int output_path_open(const char *path);

/* Explains a failure of the above. */
const char *output_path_error(int error);
