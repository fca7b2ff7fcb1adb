/* Failure, storage and safe text for the command. It is short-lived, and keeps most of what it
 * allocates until it exits. */
#pragma once

#include "heap/os/base.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STATUS_FAILED = 125, STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void fail_with(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define fail(...) fail_with(STATUS_FAILED, __VA_ARGS__)

/* These end the command when memory runs out. */
void *must_have(void *allocated) __attribute__((returns_nonnull));
char *formatted(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
#define NEW(type, count) ((type *)must_have(calloc(size_max(count, 1), sizeof(type))))

/* A growing array. All zero is empty. */
#define LIST(type)    \
    struct {          \
        type *items;  \
        size_t count; \
    }

/* The capacity is the next power of two, so it needs no field. */
void *list_make_room(void *items, size_t count, size_t item_bytes);

#define LIST_ADD(list, ...)                                                           \
    ((list).items = list_make_room((list).items, (list).count, sizeof *(list).items), \
     (list).items[(list).count++] = (__VA_ARGS__))

#define FOR_EACH_ITEM(item, list)                          \
    for (__typeof__(*(list).items) *(item) = (list).items; \
         item && item < (list).items + (list).count; (item)++)

#define LIST_SORT(list, compare) \
    ((list).count ? qsort((list).items, (list).count, sizeof *(list).items, compare) : (void)0)

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Orders NULL first. */
int compare_strings(const char *a, const char *b);

/* The same text with ? for all that is not printable UTF-8. It is a copy only if it differs. */
const char *printable(const char *text);

/* The whole of a file, terminated. Ends the command, naming `what`, if it cannot be read or has
 * more than `limit` bytes. */
char *read_input(const char *path, const char *what, size_t limit, size_t *length);

/* Past a UTF-8 byte-order mark, if there is one. */
const char *skip_byte_order_mark(const char *text);
