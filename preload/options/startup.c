#include "preload/options/startup.h"

#include <sys/auxv.h>
#include <unistd.h>

/* The dynamic loader sets it before it runs any other code. It points at argc. */
extern long *__libc_stack_end; // NOLINT(bugprone-reserved-identifier)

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
    return getauxval(AT_SECURE);
}
