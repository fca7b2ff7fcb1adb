/* exec. STOP_SIGNAL would kill the new program until that has its handler, so no stop may overlap
 * the call, and the signal is ignored across it. */
#include "preload/calls/call.h"
#include "preload/hooks.h"
#include "preload/signals/stop_signal.h"
#include "scan/gc.h"

#include <alloca.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

long call_exec(const struct call *call)
{
    bool excluded = gc_exclude();
    if (excluded) {
        stop_signal_ignore();
        hooks_around_exec(true);
    }
    long result = call_through(call);
    if (excluded) {
        hooks_around_exec(false);
        stop_signal_heed_again();
        gc_admit();
    }
    return result;
}

/* libc's list forms reach the kernel without passing through the exported array forms. */
static int exec_list(struct next *array_form, const char *file, const char *first, va_list rest,
                     bool has_environment)
{
    va_list counting;
    va_copy(counting, rest);
    size_t count = 1;
    for (const char *argument = first; argument; argument = va_arg(counting, const char *))
        count++;
    va_end(counting);
    const char **arguments = alloca(count * sizeof *arguments);
    arguments[0] = first;
    for (size_t at = 1; at < count; at++)
        arguments[at] = va_arg(rest, const char *);
    char **environment = has_environment ? va_arg(rest, char **) : NULL;
    return (int)call_exec(
        &(struct call){SYS_execve, {(long)file, (long)arguments, (long)environment}, array_form});
}

#define LIST_FORM(name, array_form, has_environment)                                         \
    EXPORT int name(const char *file, const char *first, ...)                                \
    {                                                                                        \
        va_list rest;                                                                        \
        va_start(rest, first);                                                               \
        int result = exec_list(NEXT_RECORD(array_form), file, first, rest, has_environment); \
        va_end(rest);                                                                        \
        return result;                                                                       \
    }

LIST_FORM(execl, execv, false)
LIST_FORM(execlp, execvp, false)
LIST_FORM(execle, execve, true)
