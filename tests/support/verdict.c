#include "tests/support/case.h"

#include <stdarg.h>

enum { SKIPPED = 77 };

/* Allocates nothing, since the heap may be what went wrong. */
void fail(const char *format, ...)
{
    char line[256];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line - 1, format, args);
    va_end(args);
    size_t length = strlen(line);
    line[length] = '\n';
    (void)!write(STDERR_FILENO, line, length + 1);
    _exit(1);
}

void skip(const char *lacking)
{
    dprintf(STDERR_FILENO, "needs %s\n", lacking);
    _exit(SKIPPED);
}

int choose_row(char **argv, const void *table, int rows, size_t row_size)
{
    const char *wanted = argv[1] ? argv[1] : "";
    bool listing = strcmp(wanted, "--list") == 0;
    for (int row = 0; row < rows; row++) {
        const char *name = *(const char *const *)((const char *)table + row * row_size);
        if (listing)
            puts(name);
        else if (strcmp(name, wanted) == 0)
            return row;
    }
    if (listing)
        exit(0);
    fail("no row is named '%s'; --list shows them", wanted);
}
