#include "heap/os/message.h"

#include "heap/os/sys.h"
#include "heap/os/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static struct stat first_stderr;
static bool stderr_known;

void message_remember_stderr(void)
{
    sys(SYS_fstat, STDERR_FILENO, &first_stderr);
    stderr_known = true;
}

/* A daemon's log is opened for appending. Anything else that took the number may hold data. */
bool message_reaches_stderr(void)
{
    struct stat now = {0};
    if (!stderr_known || sys(SYS_fstat, STDERR_FILENO, &now) < 0)
        return true;
    if (now.st_dev == first_stderr.st_dev && now.st_ino == first_stderr.st_ino)
        return true;
    return S_ISREG(now.st_mode) && (sys(SYS_fcntl, STDERR_FILENO, F_GETFL) & O_APPEND);
}

static __attribute__((format(printf, 1, 0))) void print_line(const char *format, va_list arguments)
{
    char line[512];
    struct text text = TEXT_IN(line);
    text_format(&text, "dustpan: ");
    text_format_list(&text, format, arguments);
    /* Paths and option values come from outside, and must not steer a terminal. */
    for (size_t at = 0; at < text.length; at++)
        if ((unsigned char)line[at] < ' ' || line[at] == '\x7f')
            line[at] = '?';
    line[text.length] = '\n';
    sys_write_all(STDERR_FILENO, line, text.length + 1);
}

void message_print(const char *format, ...)
{
    if (!message_reaches_stderr())
        return;
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
}

void message_abort(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
    abort();
}
