/* Calls that leave a pointer with the kernel where it cannot be read back. Each pins after the call
 * has succeeded: until then the pointer is still in the caller's memory, and only then is that
 * memory known to be readable. */
#include "heap/os/sys.h"
#include "preload/calls/call.h"
#include "preload/threads.h"
#include "scan/copy/compaction.h"
#include "scan/gc.h"
#include "scan/mark/filter.h"
#include "scan/roots/pins.h"

#include <asm/prctl.h>
#include <linux/aio_abi.h>
#include <signal.h>
#include <sys/msg.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

/* Bulk data is no way to pass pointers. */
#define LONGEST_MESSAGE_BYTES (64 * KIB)

bool process_has_sockets;

static void pin(enum pin_holder holder, uint64_t key, const void *bytes, size_t count)
{
    if (pins_add(holder, key, bytes, count) && pins_are_crowded() && thread_self)
        gc_collect("pins", 0);
}

long call_socket(const struct call *call)
{
    store_relaxed(&process_has_sockets, true);
    return call_through(call);
}

struct transfer {
    int fd;
    bool incoming;
    uint64_t inode; /* 0 until known, and for what is not a socket */
};

static bool is_socket(struct transfer *transfer)
{
    struct stat status = {0};
    if (!transfer->inode && sys(SYS_fstat, transfer->fd, &status) == 0 && S_ISSOCK(status.st_mode))
        transfer->inode = status.st_ino;
    return transfer->inode;
}

static void note_parts(struct transfer *transfer, const struct iovec *parts, size_t part_count,
                       size_t bytes)
{
    for (bytes = bytes > LONGEST_MESSAGE_BYTES ? 0 : bytes; bytes && part_count--; parts++) {
        size_t count = size_min(parts->iov_len, bytes);
        const uint8_t *cursor = parts->iov_base;
        bytes -= count;
        /* A write to /dev/null succeeds without the buffer being readable. */
        if (count < FILTER_POINTER_BYTES ||
            (!heap_has((uintptr_t)cursor) && !is_socket(transfer)) ||
            !filter_next_pointer(&cursor, cursor + count) || !is_socket(transfer))
            continue;
        if (transfer->incoming)
            pins_take_back(PIN_SOCKET, parts->iov_base, count);
        else
            pin(PIN_SOCKET, transfer->inode, parts->iov_base, count);
    }
}

static void note_transfer(const struct call *call, bool incoming, long result)
{
    const long *args = call->args;
    const struct msghdr *header = (const struct msghdr *)args[1];
    struct transfer transfer = {.fd = (int)args[0], .incoming = incoming};
    switch (call->number) {
    case SYS_sendmmsg:
    case SYS_recvmmsg:
        for (const struct mmsghdr *message = (const void *)header; result--; message++)
            note_parts(&transfer, message->msg_hdr.msg_iov, message->msg_hdr.msg_iovlen,
                       message->msg_len);
        break;
    case SYS_sendmsg:
    case SYS_recvmsg:
        note_parts(&transfer, header->msg_iov, header->msg_iovlen, (size_t)result);
        break;
    case SYS_writev:
    case SYS_pwritev2:
    case SYS_readv:
    case SYS_preadv2:
        note_parts(&transfer, (const struct iovec *)args[1], (size_t)(int)args[2], (size_t)result);
        break;
    default:
        note_parts(&transfer, &(struct iovec){(void *)args[1], (size_t)args[2]}, 1, (size_t)result);
    }
}

long call_send(const struct call *call)
{
    long result = call_timed(call);
    long sent = call->number == SYS_sendmmsg ? (int)result : result;
    if (sent > 0 && load_relaxed(&process_has_sockets) && load_relaxed(&pins_wanted))
        note_transfer(call, false, sent);
    return result;
}

static long receive_flags(const struct call *call)
{
    if (call->number == SYS_recvfrom || call->number == SYS_recvmmsg)
        return call->args[3];
    return call->number == SYS_recvmsg ? call->args[2] : 0;
}

long call_receive(const struct call *call)
{
    long result = call_timed(call);
    long received = call->number == SYS_recvmmsg ? (int)result : result;
    if (received > 0 && pins_await_return() && !(receive_flags(call) & (MSG_PEEK | MSG_TRUNC)))
        note_transfer(call, true, received);
    return result;
}

/* A blocked splice keeps its pipe locked, so a stop must know not to look into that one. */
long call_splice(const struct call *call)
{
    struct thread *thread = vfork_depth ? NULL : thread_self;
    if (!thread)
        return call_timed(call);
    thread->spliced[0] = (int)call->args[0];
    thread->spliced[1] = (int)call->args[2];
    store_release(&thread->splicing, true);
    long result = call_timed(call);
    store_relaxed(&thread->splicing, false);
    return result;
}

/* A System V message begins with its type. */
static size_t message_bytes(const struct call *call, long text_bytes)
{
    bool sysv = call->number == SYS_msgsnd || call->number == SYS_msgrcv;
    return (size_t)text_bytes + (sysv ? sizeof(long) : 0);
}

long call_queue_send(const struct call *call)
{
    long result = call_blocking(call);
    if ((int)result == 0)
        pin(call->number == SYS_msgsnd ? PIN_SYSV_QUEUE : PIN_POSIX_QUEUE, (unsigned)call->args[0],
            (void *)call->args[1], message_bytes(call, call->args[2]));
    return result;
}

long call_queue_receive(const struct call *call)
{
    long result = call_blocking(call);
    bool sysv = call->number == SYS_msgrcv;
    if (result >= 0 && pins_await_return() && !(sysv && (call->args[4] & MSG_COPY)))
        pins_take_back(sysv ? PIN_SYSV_QUEUE : PIN_POSIX_QUEUE, (void *)call->args[1],
                       message_bytes(call, result));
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

long call_segment_base(const struct call *call)
{
    long result = call_through(call);
    if ((int)result == 0 && (int)call->args[0] == ARCH_SET_GS && threads_attach())
        store_relaxed(&thread_self->segment_base, (uintptr_t)call->args[1]);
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
    /* An alias cannot be undone under a transfer. No new one is made while the context lasts. */
    if (result == 0 && call->number == SYS_io_setup && threads_attach() && gc_exclude()) {
        compaction_undo(heap_addresses());
        gc_admit();
    }
    for (long at = 0; reaps && at < result; at++) {
        const struct io_event *event = (struct io_event *)args[3] + at;
        pins_release(PIN_AIO, event->obj ^ rotate_left(event->data, 32));
    }
    return result;
}
