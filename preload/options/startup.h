/* What the kernel left on the first stack. Readable before libc has set itself up. */
#pragma once

#include "heap/os/base.h"

char **startup_arguments(void);
char **startup_environment(void);

/* Whether the program gained privileges at exec, so that its environment is a stranger's. */
bool startup_is_secure(void);
