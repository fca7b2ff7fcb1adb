#include "tests/support/carriers.h"

#include "tests/support/sockets.h"

#include <linux/aio_abi.h>
#include <mqueue.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/msg.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/uio.h>

enum { WORD = sizeof(void *) };

/* ---- Pipes and sockets */

static int ends[2];

static void open_pipe(void)
{
    expect(pipe(ends) == 0);
}

static void open_fifo(void)
{
    char name[32];
    snprintf(name, sizeof name, "fifo-%d", getpid());
    expect(mkfifo(name, 0600) == 0 && (ends[0] = open(name, O_RDWR)) >= 0);
    expect((ends[1] = open(name, O_WRONLY)) >= 0 && unlink(name) == 0);
}

/* The numbers were a regular file's until now. */
static void open_pipe_over_file(void)
{
    int file = scratch_file();
    expect(write(file, &ends, WORD) == WORD);
    open_pipe();
    expect(dup2(ends[1], file) == file && close(ends[1]) == 0);
    ends[1] = file;
}

static void open_unix_stream(void)
{
    connect_ends(AF_UNIX, SOCK_STREAM, ends);
}

static void open_unix_datagram(void)
{
    connect_ends(AF_UNIX, SOCK_DGRAM, ends);
}

static void open_unix_packet(void)
{
    connect_ends(AF_UNIX, SOCK_SEQPACKET, ends);
}

static void open_tcp(void)
{
    connect_ends(AF_INET, SOCK_STREAM, ends);
}

static void open_udp(void)
{
    connect_ends(AF_INET, SOCK_DGRAM, ends);
}

static void close_ends(void)
{
    expect(close(ends[0]) == 0 && close(ends[1]) == 0);
}

static void by_write(int id, void *pointer)
{
    expect(write(ends[1], &pointer, WORD) == WORD);
}

static void by_writev(int id, void *pointer)
{
    struct iovec parts[] = {{&id, 0}, {&pointer, WORD}};
    expect(writev(ends[1], parts, COUNT(parts)) == WORD);
}

static void by_send(int id, void *pointer)
{
    expect(send(ends[1], &pointer, WORD, 0) == WORD);
}

static void by_sendto(int id, void *pointer)
{
    expect(sendto(ends[1], &pointer, WORD, 0, NULL, 0) == WORD);
}

static void by_sendmsg(int id, void *pointer)
{
    struct msghdr message = {.msg_iov = &(struct iovec){&pointer, WORD}, .msg_iovlen = 1};
    expect(sendmsg(ends[1], &message, 0) == WORD);
}

static void by_sendmmsg(int id, void *pointer)
{
    struct mmsghdr batch = {{.msg_iov = &(struct iovec){&pointer, WORD}, .msg_iovlen = 1}, 0};
    expect(sendmmsg(ends[1], &batch, 1, 0) == 1);
}

static void by_syscall(int id, void *pointer)
{
    expect(syscall(SYS_write, ends[1], &pointer, WORD) == WORD);
}

/* The descriptor that wrote is gone before the pointer is read. */
static void by_closed_copy(int id, void *pointer)
{
    int copy = dup(ends[1]);
    expect(write(copy, &pointer, WORD) == WORD && close(copy) == 0);
}

/* stdio reaches the kernel without calling the exported write. */
static void by_stdio(int id, void *pointer)
{
    static FILE *stream;
    if (!stream)
        expect((stream = fdopen(ends[1], "w")) != NULL);
    expect(fwrite(&pointer, WORD, 1, stream) == 1 && fflush(stream) == 0);
}

static void *by_read(int id)
{
    void *pointer;
    expect(read(ends[0], &pointer, WORD) == WORD);
    return pointer;
}

struct __attribute__((packed)) record {
    char kind;
    void *pointer;
    char text[200];
};

static void put_record(int id, void *pointer)
{
    struct record record = {'r', pointer, "padding"};
    expect(write(ends[1], &record, sizeof record) == sizeof record);
}

static void *take_record(int id)
{
    struct record record;
    expect(read(ends[0], &record, sizeof record) == sizeof record);
    return record.pointer;
}

/* ---- A descriptor for each pointer */

static int events[CARRIER_CAPACITY], poller;

static void open_events(void)
{
    for (int id = 0; id < CARRIER_CAPACITY; id++)
        expect((events[id] = eventfd(0, 0)) >= 0);
}

static void close_events(void)
{
    for (int id = 0; id < CARRIER_CAPACITY; id++)
        expect(close(events[id]) == 0);
}

static void put_counter(int id, void *pointer)
{
    expect(write(events[id], &pointer, WORD) == WORD);
}

static void put_eventfd(int id, void *pointer)
{
    expect(eventfd_write(events[id], (uintptr_t)pointer) == 0);
}

static void *take_counter(int id)
{
    eventfd_t value;
    expect(eventfd_read(events[id], &value) == 0);
    return (void *)value;
}

static void open_epoll(void)
{
    open_events();
    expect((poller = epoll_create1(0)) >= 0);
}

static void close_epoll(void)
{
    close_events();
    expect(close(poller) == 0);
}

#define WATCHING(pointer) (&(struct epoll_event){.events = EPOLLIN, .data.ptr = (pointer)})

static void put_epoll(int id, void *pointer)
{
    expect(epoll_ctl(poller, EPOLL_CTL_ADD, events[id], WATCHING(pointer)) == 0);
}

static void put_epoll_syscall(int id, void *pointer)
{
    expect(syscall(SYS_epoll_ctl, poller, EPOLL_CTL_ADD, events[id], WATCHING(pointer)) == 0);
}

static int renumbered(int fd)
{
    int copy = dup(fd);
    expect(copy >= 0 && close(fd) == 0);
    return copy;
}

/* An entry belongs to the open files, and outlives both of the numbers that it was made with. */
static void put_epoll_renumbered(int id, void *pointer)
{
    put_epoll(id, pointer);
    events[id] = renumbered(events[id]);
    poller = renumbered(poller);
}

/* Closing the watched file is what removes the entry. */
static void *take_epoll(int id)
{
    struct epoll_event event;
    expect(eventfd_write(events[id], 1) == 0 && epoll_wait(poller, &event, 1, 0) == 1);
    expect(close(events[id]) == 0 && (events[id] = eventfd(0, 0)) >= 0);
    return event.data.ptr;
}

static void *take_epoll_deleting(int id)
{
    struct epoll_event event;
    expect(eventfd_write(events[id], 1) == 0 && epoll_wait(poller, &event, 1, 0) == 1);
    expect(epoll_ctl(poller, EPOLL_CTL_DEL, events[id], NULL) == 0 && take_counter(id));
    return event.data.ptr;
}

static aio_context_t context;

static void open_aio(void)
{
    open_events();
    if (syscall(SYS_io_setup, CARRIER_CAPACITY, &context))
        skip("kernel AIO");
}

static void close_aio(void)
{
    expect(syscall(SYS_io_destroy, context) == 0);
    context = 0;
    close_events();
}

static void put_aio(int id, void *pointer)
{
    struct iocb request = {.aio_data = (uintptr_t)pointer,
                           .aio_lio_opcode = IOCB_CMD_POLL,
                           .aio_fildes = events[id],
                           .aio_buf = POLLIN};
    expect(syscall(SYS_io_submit, context, 1, (struct iocb *[]){&request}) == 1);
}

static void *take_aio(int id)
{
    struct io_event event;
    expect(eventfd_write(events[id], 1) == 0);
    expect(syscall(SYS_io_getevents, context, 1, 1, &event, NULL) == 1 && take_counter(id));
    return (void *)event.data;
}

/* ---- Signals and timers */

static sigset_t queued;
static timer_t timers[CARRIER_CAPACITY];

static void open_signals(void)
{
    queued = block_signal(SIGRTMIN);
}

static void put_sigqueue(int id, void *pointer)
{
    expect(sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_ptr = pointer}) == 0);
}

static void put_pthread_sigqueue(int id, void *pointer)
{
    expect(pthread_sigqueue(pthread_self(), SIGRTMIN, (union sigval){.sival_ptr = pointer}) == 0);
}

static void put_sigqueue_syscall(int id, void *pointer)
{
    siginfo_t info = {.si_signo = SIGRTMIN, .si_code = SI_QUEUE};
    info.si_ptr = pointer;
    expect(syscall(SYS_rt_sigqueueinfo, getpid(), SIGRTMIN, &info) == 0);
}

static void *take_signal(int id)
{
    siginfo_t info;
    expect(sigwaitinfo(&queued, &info) == SIGRTMIN);
    return info.si_ptr;
}

static void *take_signalfd(int id)
{
    struct signalfd_siginfo info;
    int fd = signalfd(-1, &queued, 0);
    expect(read(fd, &info, sizeof info) == sizeof info && close(fd) == 0);
    return (void *)info.ssi_ptr;
}

static void create_timer(int id, void *pointer, struct sigevent event)
{
    event.sigev_signo = SIGRTMIN;
    event.sigev_value.sival_ptr = pointer;
    expect(timer_create(CLOCK_MONOTONIC, &event, &timers[id]) == 0);
}

static void put_timer(int id, void *pointer)
{
    create_timer(id, pointer, (struct sigevent){.sigev_notify = SIGEV_SIGNAL});
}

static void put_thread_timer(int id, void *pointer)
{
    create_timer(id, pointer,
                 (struct sigevent){.sigev_notify = SIGEV_THREAD_ID, ._sigev_un._tid = gettid()});
}

static void put_timer_syscall(int id, void *pointer)
{
    struct sigevent event = {.sigev_signo = SIGRTMIN, .sigev_value.sival_ptr = pointer};
    int timer;
    expect(syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) == 0);
    timers[id] = (timer_t)(intptr_t)timer;
}

static void *called_with;
static sem_t called;

static void on_timer(union sigval value)
{
    called_with = value.sival_ptr;
    sem_post(&called);
}

static void open_callbacks(void)
{
    expect(sem_init(&called, 0, 0) == 0);
}

static void put_callback_timer(int id, void *pointer)
{
    create_timer(
        id, pointer,
        (struct sigevent){.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer});
}

static void *take_callback(int id)
{
    expect(sem_wait(&called) == 0);
    return called_with;
}

static void *fire(int id, void *(*take)(int))
{
    expect(timer_settime(timers[id], 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
    void *pointer = take(id);
    expect(timer_delete(timers[id]) == 0);
    return pointer;
}

static void *take_timer(int id)
{
    return fire(id, take_signal);
}

static void *take_callback_timer(int id)
{
    return fire(id, take_callback);
}

static void delete_timers(void)
{
    for (int id = 0; id < CARRIER_CAPACITY; id++)
        expect(timer_delete(timers[id]) == 0);
}

/* ---- Message queues */

static mqd_t queues[CARRIER_CAPACITY];

static void open_queues(void)
{
    char name[32];
    struct mq_attr attr = {.mq_maxmsg = 1, .mq_msgsize = WORD};
    snprintf(name, sizeof name, "/dustpan-test-%d", getpid());
    for (int id = 0; id < CARRIER_CAPACITY; id++) {
        if ((queues[id] = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600, &attr)) < 0)
            skip("POSIX message queues");
        mq_unlink(name);
    }
    open_signals();
}

static void close_queues(void)
{
    for (int id = 0; id < CARRIER_CAPACITY; id++)
        expect(mq_close(queues[id]) == 0);
}

static void put_mq(int id, void *pointer)
{
    expect(mq_send(queues[id], (char *)&pointer, WORD, 0) == 0);
}

static void *take_mq(int id)
{
    void *pointer;
    expect(mq_receive(queues[id], (char *)&pointer, WORD, NULL) == WORD);
    return pointer;
}

static void put_mq_notify(int id, void *pointer)
{
    struct sigevent event = {.sigev_signo = SIGRTMIN, .sigev_value.sival_ptr = pointer};
    expect(mq_notify(queues[id], &event) == 0);
}

static void *take_mq_notify(int id)
{
    put_mq(id, NULL);
    take_mq(id);
    return take_signal(id);
}

static int queue = -1;

struct message {
    long type;
    void *pointer;
};

static void remove_queue(void)
{
    msgctl(queue, IPC_RMID, NULL);
}

static void open_queue(void)
{
    if (queue < 0)
        atexit(remove_queue);
    if ((queue = msgget(IPC_PRIVATE, 0600)) < 0)
        skip("System V message queues");
}

static void put_message(int id, void *pointer)
{
    expect(msgsnd(queue, &(struct message){1, pointer}, WORD, 0) == 0);
}

static void *take_message(int id)
{
    struct message message;
    expect(msgrcv(queue, &message, WORD, 0, 0) == WORD);
    return message.pointer;
}

const struct carrier carriers[] = {
    {"pipe", open_pipe, by_write, by_read, close_ends},
    {"pipe_writev", open_pipe, by_writev, by_read, close_ends},
    {"pipe_syscall", open_pipe, by_syscall, by_read, close_ends},
    {"pipe_record", open_pipe, put_record, take_record, close_ends},
    {"pipe_closed_copy", open_pipe, by_closed_copy, by_read, close_ends},
    {"pipe_over_file", open_pipe_over_file, by_write, by_read, close_ends},
    {"pipe_stdio", open_pipe, by_stdio, by_read, NULL},
    {"fifo", open_fifo, by_write, by_read, close_ends},
    {"unix_stream", open_unix_stream, by_write, by_read, close_ends},
    {"unix_send", open_unix_stream, by_send, by_read, close_ends},
    {"unix_sendmsg", open_unix_stream, by_sendmsg, by_read, close_ends},
    {"unix_record", open_unix_stream, put_record, take_record, close_ends},
    {"unix_datagram", open_unix_datagram, by_sendto, by_read, close_ends},
    {"unix_sendmmsg", open_unix_datagram, by_sendmmsg, by_read, close_ends},
    {"unix_packet", open_unix_packet, by_send, by_read, close_ends},
    {"tcp", open_tcp, by_send, by_read, close_ends},
    {"tcp_write", open_tcp, by_write, by_read, close_ends},
    {"udp", open_udp, by_send, by_read, close_ends},
    {"eventfd", open_events, put_counter, take_counter, close_events},
    {"eventfd_write", open_events, put_eventfd, take_counter, close_events},
    {"epoll", open_epoll, put_epoll, take_epoll, close_epoll},
    {"epoll_deleted", open_epoll, put_epoll, take_epoll_deleting, close_epoll},
    {"epoll_syscall", open_epoll, put_epoll_syscall, take_epoll, close_epoll},
    {"epoll_renumbered", open_epoll, put_epoll_renumbered, take_epoll, close_epoll},
    {"kernel_aio", open_aio, put_aio, take_aio, close_aio},
    {"sigqueue", open_signals, put_sigqueue, take_signal, NULL},
    {"sigqueue_signalfd", open_signals, put_sigqueue, take_signalfd, NULL},
    {"sigqueue_syscall", open_signals, put_sigqueue_syscall, take_signal, NULL},
    {"pthread_sigqueue", open_signals, put_pthread_sigqueue, take_signal, NULL},
    {"timer", open_signals, put_timer, take_timer, delete_timers},
    {"timer_for_thread", open_signals, put_thread_timer, take_timer, delete_timers},
    {"timer_syscall", open_signals, put_timer_syscall, take_timer, delete_timers},
    {"timer_callback", open_callbacks, put_callback_timer, take_callback_timer, delete_timers},
    {"mq", open_queues, put_mq, take_mq, close_queues},
    {"mq_notify", open_queues, put_mq_notify, take_mq_notify, close_queues},
    {"msgsnd", open_queue, put_message, take_message, remove_queue},
};
