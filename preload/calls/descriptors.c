/* Closing. A daemon that closes everything must not take away what dustpan cannot open again.
 * To the program, those numbers are simply not open. */
#include "heap/os/descriptor.h"
#include "heap/os/sys.h"
#include "preload/calls/call.h"

#include <limits.h>
#include <unistd.h>

long call_close(const struct call *call)
{
    unsigned fd = (unsigned)call->args[0];
    if (kept_fd_first_guarded(fd, fd) < 0)
        return call_through(call);
    errno = EBADF;
    return -1;
}

long call_close_range(const struct call *call)
{
    struct call part = *call;
    unsigned last = (unsigned)call->args[1];
    for (int kept; (kept = kept_fd_first_guarded((unsigned)part.args[0], last)) >= 0;) {
        part.args[1] = kept - 1;
        if ((unsigned)part.args[0] < (unsigned)kept && (int)call_through(&part) < 0)
            return -1;
        if ((unsigned)kept == last)
            return 0;
        part.args[0] = kept + 1;
    }
    part.args[1] = last;
    return call_through(&part);
}

EXPORT void closefrom(int lowest)
{
    for (int kept; (kept = kept_fd_first_guarded(lowest > 0 ? (unsigned)lowest : 0, INT_MAX)) >= 0;
         lowest = kept + 1)
        if (lowest < kept && sys(SYS_close_range, lowest, kept - 1, 0) < 0)
            while (lowest < kept)
                sys(SYS_close, lowest++);
    NEXT(closefrom)(lowest);
}
