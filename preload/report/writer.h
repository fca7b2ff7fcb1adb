/* Buffers JSON on its way to a file or to the command's socket. One at a time. */
#pragma once

#include "heap/os/base.h"

/* `token` is 0 for a file. */
void writer_begin(int fd, uint64_t token);

/* Returns 0, or the first failure as -errno. */
long writer_end(void);

/* For punctuation, keys and numbers. */
void writer_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A further member of an object. */
void writer_milliseconds(const char *key, uint64_t nanoseconds);

/* Quotes and escapes any bytes; those that are not UTF-8 become U+FFFD. NULL gives null. `<` is
 * escaped too, so that a web page can hold the result. */
void writer_string(const char *string);
