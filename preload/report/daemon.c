/* libc's daemon() ends the parent without passing through _exit(), so that one would not report. */
#include "heap/os/sys.h"
#include "preload/export.h"
#include "preload/hooks.h"

#include <fcntl.h>
#include <unistd.h>

EXPORT int daemon(int keep_folder, int keep_streams)
{
    if (!hooks_want_finish())
        return NEXT(daemon)(keep_folder, keep_streams);
    pid_t child = fork();
    if (child > 0)
        _exit(0);
    if (child < 0 || setsid() < 0)
        return -1;
    if (!keep_folder)
        sys(SYS_chdir, "/");
    if (keep_streams)
        return 0;
    int null = open("/dev/null", O_RDWR);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO && null >= 0; stream++)
        dup2(null, stream);
    if (null > STDERR_FILENO)
        close(null);
    return null < 0 ? -1 : 0;
}
