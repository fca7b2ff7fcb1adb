/* Calls that leave a pointer with the kernel where it cannot be read back. Each pins after the call
 * has succeeded: until then the pointer is still in the caller's memory, and only then is that
 * memory known to be readable. */
#include "heap/os/clock.h"
#include "preload/calls/call.h"
#include "preload/threads.h"
#include "scan/gc.h"
#include "scan/mark/filter.h"
#include "scan/roots/pins.h"

#include <linux/aio_abi.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

/* Bulk data is no way to pass pointers. */
#define LONGEST_MESSAGE_BYTES (64 * KIB)

/* A process that has made no socket has none that leads back to itself. */
static bool has_sockets;

static void pin(enum pin_holder holder, uint64_t key, const void *bytes, size_t count)
{
    if (pins_add(holder, key, bytes, count) && pins_are_crowded() && thread_self)
        gc_collect("pins", 0);
}

long call_socket(const struct call *call)
{
    store_relaxed(&has_sockets, true);
    return call_through(call);
}

struct destination {
    int fd;
    uint64_t inode; /* 0 until known, and for what is not a socket */
};

static bool is_socket(struct destination *to)
{
    struct stat status = {0};
    if (!to->inode && sys(SYS_fstat, to->fd, &status) == 0 && S_ISSOCK(status.st_mode))
        to->inode = status.st_ino;
    return to->inode;
}

static void pin_sent(struct destination *to, const struct iovec *parts, size_t sent)
{
    for (sent = sent > LONGEST_MESSAGE_BYTES ? 0 : sent; sent; parts++) {
        size_t count = size_min(parts->iov_len, sent);
        const uint8_t *cursor = parts->iov_base;
        if (filter_next_pointer(&cursor, cursor + count) && is_socket(to))
            pin(PIN_SOCKET, to->inode, parts->iov_base, count);
        sent -= count;
    }
}

long call_send(const struct call *call)
{
    long result = call_blocking(call);
    const long *args = call->args;
    long sent = call->number == SYS_sendmmsg ? (int)result : result;
    if (sent <= 0 || !load_relaxed(&has_sockets) || !load_relaxed(&pins_wanted))
        return result;
    struct destination to = {.fd = (int)args[0]};
    /* A write to /dev/null succeeds without the buffer being readable. */
    bool to_any_file =
        call->number == SYS_write || call->number == SYS_writev || call->number == SYS_pwritev2;
    if (to_any_file && (sent < FILTER_POINTER_BYTES || !is_socket(&to)))
        return result;
    if (call->number == SYS_write || call->number == SYS_sendto) {
        pin_sent(&to, &(struct iovec){(void *)args[1], (size_t)sent}, (size_t)sent);
    } else if (call->number == SYS_sendmmsg) {
        for (const struct mmsghdr *message = (void *)args[1]; sent--; message++)
            pin_sent(&to, message->msg_hdr.msg_iov, message->msg_len);
    } else {
        pin_sent(&to, to_any_file ? (struct iovec *)args[1] : ((struct msghdr *)args[1])->msg_iov,
                 (size_t)sent);
    }
    return result;
}

long call_queue_send(const struct call *call)
{
    long result = call_blocking(call);
    bool sysv = call->number == SYS_msgsnd;
    if ((int)result == 0)
        pin(sysv ? PIN_SYSV_QUEUE : PIN_POSIX_QUEUE, (unsigned)call->args[0], (void *)call->args[1],
            (size_t)call->args[2] + (sysv ? sizeof(long) : 0));
    return result;
}

static void pin_event(enum pin_holder holder, uint64_t key, const struct sigevent *event)
{
    pins_release(holder, key);
    if (event)
        pin(holder, key, &event->sigev_value, sizeof event->sigev_value);
}

long call_queue_notify(const struct call *call)
{
    long result = call_through(call);
    if ((int)result == 0)
        pin_event(PIN_QUEUE_NOTICE, (unsigned)call->args[0], (struct sigevent *)call->args[1]);
    return result;
}

long call_signal_value(const struct call *call)
{
    long result = call_through(call);
    if ((int)result != 0)
        return result;
    /* libc passes the value itself, and the kernel's calls a siginfo, after one id or two. */
    const long *args = call->args + (!call->next && call->number == SYS_rt_tgsigqueueinfo);
    const void *value = call->next ? (const void *)&args[2] : &((siginfo_t *)args[2])->si_value;
    pin(PIN_SIGNAL, (uint64_t)(uint32_t)args[0] << 8 | (uint8_t)args[1], value,
        sizeof(union sigval));
    return result;
}

long call_timer(const struct call *call)
{
    const long *args = call->args;
    /* The number of a deleted timer may be another thread's new one at once. */
    if (call->number == SYS_timer_delete)
        pins_release(PIN_TIMER, (uint32_t)args[0]);
    long result = call_through(call);
    if (call->number == SYS_timer_create && (int)result == 0)
        pin_event(PIN_TIMER, *(uint32_t *)args[2], (struct sigevent *)args[1]);
    return result;
}

/* A request may complete, and its iocb be reused, before io_submit returns. So this pins first,
 * and a pin that is never released goes with the last context. */
static void pin_requests(struct iocb *const *requests, long count)
{
    for (long at = 0; at < count && requests && requests[at]; at++) {
        const struct iocb *request = requests[at];
        uint64_t held[] = {(uintptr_t)request, request->aio_data, request->aio_buf};
        /* Requests that are submitted from one iocb differ in their data. */
        uint64_t key = (uintptr_t)request ^ rotate_left(request->aio_data, 32);
        pin(PIN_AIO, key, held, sizeof held);
        if (request->aio_lio_opcode == IOCB_CMD_PREADV ||
            request->aio_lio_opcode == IOCB_CMD_PWRITEV)
            pin(PIN_AIO, key, (void *)request->aio_buf, request->aio_nbytes * sizeof(struct iovec));
    }
}

long call_aio(const struct call *call)
{
    const long *args = call->args;
    if (call->number == SYS_io_submit)
        pin_requests((struct iocb **)args[2], args[1]);
    bool reaps = call->number == SYS_io_getevents || call->number == SYS_io_pgetevents;
    long result = reaps ? call_timed(call) : call_through(call);
    if (result == 0 && (call->number == SYS_io_setup || call->number == SYS_io_destroy))
        pins_count_aio_context(call->number == SYS_io_setup ? 1 : -1);
    for (long at = 0; reaps && at < result; at++) {
        const struct io_event *event = (struct io_event *)args[3] + at;
        pins_release(PIN_AIO, event->obj ^ rotate_left(event->data, 32));
    }
    return result;
}
