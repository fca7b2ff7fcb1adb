#include "preload/options/startup.h"

#include <unistd.h>

/* The dynamic loader sets both before it runs any other code. The first points at argc. */
extern long *__libc_stack_end;   // NOLINT(bugprone-reserved-identifier)
extern int __libc_enable_secure; // NOLINT(bugprone-reserved-identifier)

char **startup_arguments(void)
{
    return (char **)(__libc_stack_end + 1);
}

char **startup_environment(void)
{
    return environ ? environ : startup_arguments() + *__libc_stack_end + 1;
}

bool startup_is_secure(void)
{
    return __libc_enable_secure;
}
