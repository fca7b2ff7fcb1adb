#include "preload/signals/transfers.h"

#include "heap/os/sys.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

/* Files and datagrams are never cut short by a signal. */
static bool blocks_as_stream(long fd, long flags)
{
    struct stat status = {0};
    int type = 0;
    socklen_t length = sizeof type;
    if ((flags & (MSG_DONTWAIT | MSG_PEEK)) || (sys(SYS_fcntl, fd, F_GETFL) & O_NONBLOCK) ||
        sys(SYS_fstat, fd, &status) < 0)
        return false;
    return S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode) ||
           (sys(SYS_getsockopt, fd, SOL_SOCKET, SO_TYPE, &type, &length) == 0 &&
            type == SOCK_STREAM);
}

bool transfer_remainder(const struct call *call, long done, struct call *rest)
{
    const long *args = call->args;
    const struct iovec whole = {(void *)args[1], (size_t)args[2]};
    const struct iovec *parts = &whole;
    size_t count = 1;
    long flags = 0;
    long number = call->number;
    if (done <= 0)
        return false;
    /* The kernel has already advanced the file's offset. */
    if (number == SYS_sendfile) {
        *rest = (struct call){number, {args[0], args[1], args[2], args[3] - done}, NULL};
        return (size_t)done < (size_t)args[3] && blocks_as_stream(args[0], 0);
    }
    if (number == SYS_writev) {
        parts = (const struct iovec *)args[1];
        count = (size_t)(int)args[2];
        number = SYS_write;
    } else if (number == SYS_sendmsg || number == SYS_recvmsg) {
        parts = ((const struct msghdr *)args[1])->msg_iov;
        count = ((const struct msghdr *)args[1])->msg_iovlen;
        flags = (int)args[2];
        /* Ancillary data ends a receive early by itself. */
        if (number == SYS_recvmsg && ((const struct msghdr *)args[1])->msg_controllen)
            return false;
        number = number == SYS_sendmsg ? SYS_sendto : SYS_recvfrom;
    } else if (number == SYS_sendto || number == SYS_recvfrom) {
        flags = (int)args[3];
    } else if (number != SYS_write) {
        return false;
    }
    if (number == SYS_recvfrom && !(flags & MSG_WAITALL))
        return false;
    size_t skipped = (size_t)done;
    for (; count && skipped >= parts->iov_len; count--, parts++)
        skipped -= parts->iov_len;
    if (!count || !blocks_as_stream(args[0], flags))
        return false;
    *rest = (struct call){
        number,
        {args[0], (long)parts->iov_base + (long)skipped, (long)(parts->iov_len - skipped), flags},
        NULL};
    return true;
}

long transfer_length(const struct call *rest)
{
    return rest->args[rest->number == SYS_sendfile ? 3 : 2];
}
