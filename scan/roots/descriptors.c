#include "scan/roots/descriptors.h"

#include "heap/os/descriptor.h"
#include "heap/os/proc.h"
#include "heap/os/sys.h"
#include "heap/os/text.h"
#include "scan/threads/thread.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define OVERLAP_BYTES 16
/* An address has six bytes. */
#define SHORTEST_POINTER 6

const char IO_URING_IN_USE[] = "the program uses io_uring, which holds pointers out of sight";

struct walk {
    root_visitor *visit;
    void *context;
    size_t *socket_backlog;
    const char *failure;
};

static void drain_copy(struct walk *walk, int fd)
{
    _Alignas(OVERLAP_BYTES) char buffer[OVERLAP_BYTES + 4 * PAGE_BYTES + OVERLAP_BYTES] = {0};
    char *fresh = buffer + OVERLAP_BYTES;
    for (long got; (got = sys(SYS_read, fd, fresh, 4 * PAGE_BYTES)) > 0;) {
        memset(fresh + got, 0, OVERLAP_BYTES);
        struct range range = {(uintptr_t)buffer, align_up((uintptr_t)fresh + got, OVERLAP_BYTES)};
        walk->visit(&(struct root){range, buffer, NULL}, walk->context);
        memmove(buffer, buffer + got, OVERLAP_BYTES);
    }
}

/* Unlike FIONREAD, this takes no lock that a blocked call may hold. */
static bool may_have_input(int fd)
{
    struct pollfd wanted = {.fd = fd, .events = POLLIN};
    return sys(SYS_poll, &wanted, 1, 0) < 0 || (wanted.revents & POLLIN);
}

static bool is_being_spliced(const struct stat *pipe)
{
    struct stat other = {0};
    for (const struct thread *thread = threads; thread; thread = thread->next)
        for (size_t end = 0; end < COUNT_OF(thread->spliced) && thread->splicing; end++)
            if (sys(SYS_fstat, thread->spliced[end], &other) == 0 && other.st_ino == pipe->st_ino &&
                other.st_dev == pipe->st_dev)
                return true;
    return false;
}

/* tee copies what a pipe holds without consuming it. */
static void visit_pipe(struct walk *walk, int fd, const struct stat *status)
{
    int waiting = 0;
    if (!may_have_input(fd) || is_being_spliced(status) ||
        (sys(SYS_ioctl, fd, FIONREAD, &waiting) == 0 && waiting < SHORTEST_POINTER) ||
        (sys(SYS_fcntl, fd, F_GETFL) & (O_WRONLY | O_PATH)))
        return;
    int copy[2] = {-1, -1};
    long result = descriptor_pipe(copy);
    if (result == 0) {
        long capacity = sys(SYS_fcntl, fd, F_GETPIPE_SZ);
        if (capacity > sys(SYS_fcntl, copy[1], F_GETPIPE_SZ))
            result = sys(SYS_fcntl, copy[1], F_SETPIPE_SZ, capacity);
        if (result >= 0)
            result = sys(SYS_tee, fd, copy[1], INT32_MAX, SPLICE_F_NONBLOCK);
        drain_copy(walk, copy[0]);
        sys(SYS_close, copy[0]);
        sys(SYS_close, copy[1]);
    }
    if (result < 0 && result != -EAGAIN)
        walk->failure = "a pipe holds data that cannot be inspected";
}

static int socket_option(int fd, int name)
{
    int value = 0;
    socklen_t length = sizeof value;
    sys(SYS_getsockopt, fd, SOL_SOCKET, name, &value, &length);
    return value;
}

/* An upper bound on the bytes that wait in a socket, either way. */
static size_t socket_backlog(int fd)
{
    int incoming = 0;
    int outgoing = 0;
    sys(SYS_ioctl, fd, SIOCOUTQ, &outgoing);
    if (socket_option(fd, SO_TYPE) == SOCK_STREAM && sys(SYS_ioctl, fd, FIONREAD, &incoming) == 0)
        return (size_t)incoming + (size_t)outgoing;
    /* Of datagrams, and of connections not yet accepted, only the buffer's size is known. */
    if (!may_have_input(fd))
        return (size_t)outgoing;
    return (size_t)outgoing + (size_t)socket_option(fd, SO_RCVBUF) +
           (size_t)socket_option(fd, SO_SNDBUF) + 1;
}

static void visit_info_line(const char *line, void *context)
{
    struct walk *walk = context;
    const char *value = text_after(line, "eventfd-count:");
    if (text_after(line, "tfd:") && (value = strstr(line, "data:")))
        value += strlen("data:");
    if (value)
        roots_visit_word(text_read_number(&value, 16), walk->visit, walk->context);
}

static void visit_anonymous(struct walk *walk, int fd, int directory)
{
    char path[48];
    char target[32] = {0};
    struct text text = TEXT_IN(path);
    text_format(&text, "thread-self/fdinfo/%d", fd);
    if (sys(SYS_readlinkat, directory, strrchr(path, '/') + 1, target, sizeof target - 1) == -EPERM)
        walk->failure = "descriptors cannot be inspected";
    else if (text_after(target, "anon_inode:[io_uring]"))
        walk->failure = IO_URING_IN_USE;
    else if ((!*target || text_after(target, "anon_inode:[event")) &&
             proc_each_line(proc_open(path), visit_info_line, walk) < 0)
        walk->failure = "the entries of an epoll descriptor cannot be read";
}

static void visit_descriptor(int fd, int directory, void *context)
{
    struct walk *walk = context;
    struct stat status = {0};
    long result = fd == directory ? -EBADF : sys(SYS_fstat, fd, &status);
    if (result == -EPERM)
        walk->failure = "descriptors cannot be inspected";
    if (result < 0)
        return;
    if (S_ISFIFO(status.st_mode))
        visit_pipe(walk, fd, &status);
    else if (S_ISSOCK(status.st_mode) && walk->socket_backlog)
        *walk->socket_backlog += socket_backlog(fd);
    else if ((status.st_mode & S_IFMT) == 0)
        visit_anonymous(walk, fd, directory);
}

const char *descriptors_visit(root_visitor *visit, void *context, size_t *socket_backlog)
{
    struct walk walk = {visit, context, socket_backlog, NULL};
    if (proc_each_number("thread-self/fd", visit_descriptor, &walk) < 0)
        return "descriptors cannot be listed";
    return walk.failure;
}
