#include "preload/signals/descriptor_timeout.h"

#include "heap/os/clock.h"
#include "heap/os/sys.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <termios.h>

uint64_t descriptor_timeout_of_terminal(int fd)
{
    /* The kernel's structure is a prefix of libc's. */
    struct termios mode = {0};
    if (sys(SYS_ioctl, fd, TCGETS, &mode) < 0 || (mode.c_lflag & ICANON) || mode.c_cc[VMIN])
        return 0;
    return mode.c_cc[VTIME] * (SECOND / 10);
}

static uint64_t timeout_of_socket(int fd, bool sending)
{
    struct timeval limit = {0};
    socklen_t length = sizeof limit;
    sys(SYS_getsockopt, fd, SOL_SOCKET, sending ? SO_SNDTIMEO : SO_RCVTIMEO, &limit, &length);
    if (limit.tv_sec > INT32_MAX)
        return 0;
    return (uint64_t)limit.tv_sec * SECOND + (uint64_t)limit.tv_usec * MICROSECOND;
}

static void set_send_timeout(int fd, uint64_t time)
{
    struct timeval limit = {(long)(time / SECOND), (long)(time % SECOND / MICROSECOND)};
    sys(SYS_setsockopt, fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

/* A unix socket cannot be polled for this, but nobody else uses one that is still connecting. */
static long resume_connect(const struct call *call, uint64_t whole, uint64_t elapsed)
{
    int fd = (int)call->args[0];
    if (whole)
        set_send_timeout(fd, size_max(size_minus(whole, elapsed), MICROSECOND));
    long result = call_raw(call);
    if (whole)
        set_send_timeout(fd, whole);
    /* The first attempt is still under way, and its timeout has another name. */
    return result == -EALREADY ? -EINPROGRESS : result == -EISCONN ? 0 : result;
}

long descriptor_timeout_resume(const struct call *call, bool sending, uint64_t elapsed)
{
    int fd = (int)call->args[0];
    uint64_t whole = timeout_of_socket(fd, sending);
    if (call->number == SYS_connect)
        return resume_connect(call, whole, elapsed);
    long result_on_timeout = whole ? -EAGAIN : 0;
    if (!whole && !sending)
        whole = descriptor_timeout_of_terminal(fd);
    if (!whole)
        return call_raw(call);
    struct timespec left = clock_timespec(size_minus(whole, elapsed));
    struct pollfd wanted = {.fd = fd, .events = sending ? POLLOUT : POLLIN};
    long ready = sys(SYS_ppoll, &wanted, 1, &left, NULL);
    return ready == 0 ? result_on_timeout : ready == -EINTR ? -EINTR : call_raw(call);
}
