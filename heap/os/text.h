/* Formatting and number parsing that neither allocate nor depend on the program's locale. */
#pragma once

#include "heap/os/base.h"

#include <stdarg.h>

/* A string in the caller's buffer. It is always terminated; what does not fit is dropped. */
struct text {
    char *bytes;
    size_t capacity;
    size_t length;
};

#define TEXT_IN(array) ((array)[0] = '\0', (struct text){(array), sizeof(array), 0})

void text_append(struct text *text, const char *bytes, size_t count);

/* Knows %s, %.*s, %c, %p, %% and %d, %u, %x with the sizes l and z and a width such as %03u. */
void text_format(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_format_list(struct text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Skips blanks, reads a number in base 10 or 16, and leaves *cursor after it. */
uint64_t text_read_number(const char **cursor, unsigned base);

/* What follows `prefix` in `string`, or NULL if it starts otherwise. */
const char *text_after(const char *string, const char *prefix);
