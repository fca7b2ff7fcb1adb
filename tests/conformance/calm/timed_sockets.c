/* Calls on sockets with SO_RCVTIMEO and SO_SNDTIMEO time out on time while a thread churns. The
 * kernel never restarts these after a signal. */
#include "tests/support/sockets.h"
#include "tests/support/waits.h"

#include <sys/sendfile.h>
#include <sys/uio.h>

ssize_t __read_chk(int fd, void *buffer, size_t length, size_t size);
ssize_t __recv_chk(int fd, void *buffer, size_t length, size_t size, int flags);
ssize_t __recvfrom_chk(int fd, void *buffer, size_t length, size_t size, int flags,
                       struct sockaddr *from, socklen_t *from_length);
char *__fgets_chk(char *buffer, size_t size, int length, FILE *stream);

static _Thread_local char byte;
static int file;

#define PART (&(struct iovec){&byte, 1})
#define MESSAGE                          \
    {                                    \
        .msg_iov = PART, .msg_iovlen = 1 \
    }

static int impatient(int fd)
{
    expect(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, WAIT_TIMEVAL, sizeof(struct timeval)) == 0);
    expect(setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, WAIT_TIMEVAL, sizeof(struct timeval)) == 0);
    return fd;
}

/* This thread's socket, which has nothing to read and no room to write. */
static int stuck(void)
{
    static _Thread_local int ends[2];
    if (!ends[0]) {
        connect_ends(AF_UNIX, SOCK_STREAM, ends);
        fill_to_brim(impatient(ends[0]));
    }
    return ends[0];
}

static FILE *stuck_stream(void)
{
    static _Thread_local FILE *stream;
    if (!stream)
        expect((stream = fdopen(stuck(), "r+")) != NULL);
    clearerr(stream);
    return stream;
}

static bool gave_up(long result)
{
    return result < 0 && errno == EAGAIN;
}

static bool in_recv(void)
{
    return gave_up(recv(stuck(), &byte, 1, 0));
}

static bool in_recvfrom(void)
{
    return gave_up(recvfrom(stuck(), &byte, 1, 0, NULL, NULL));
}

static bool in_recvmsg(void)
{
    return gave_up(recvmsg(stuck(), &(struct msghdr)MESSAGE, 0));
}

static bool in_recvmmsg(void)
{
    return gave_up(recvmmsg(stuck(), &(struct mmsghdr){MESSAGE, 0}, 1, 0, NULL));
}

static bool in_read(void)
{
    return gave_up(read(stuck(), &byte, 1));
}

static bool in_readv(void)
{
    return gave_up(readv(stuck(), PART, 1));
}

static bool in_preadv2(void)
{
    return gave_up(preadv2(stuck(), PART, 1, -1, 0));
}

static bool in_read_chk(void)
{
    return gave_up(__read_chk(stuck(), &byte, 1, 1));
}

static bool in_recv_chk(void)
{
    return gave_up(__recv_chk(stuck(), &byte, 1, 1, 0));
}

static bool in_recvfrom_chk(void)
{
    return gave_up(__recvfrom_chk(stuck(), &byte, 1, 1, 0, NULL, NULL));
}

static bool in_send(void)
{
    return gave_up(send(stuck(), &byte, 1, 0));
}

static bool in_sendto(void)
{
    return gave_up(sendto(stuck(), &byte, 1, 0, NULL, 0));
}

static bool in_sendmsg(void)
{
    return gave_up(sendmsg(stuck(), &(struct msghdr)MESSAGE, 0));
}

static bool in_sendmmsg(void)
{
    return gave_up(sendmmsg(stuck(), &(struct mmsghdr){MESSAGE, 0}, 1, 0));
}

static bool in_write(void)
{
    return gave_up(write(stuck(), &byte, 1));
}

static bool in_writev(void)
{
    return gave_up(writev(stuck(), PART, 1));
}

static bool in_sendfile(void)
{
    return gave_up(sendfile(stuck(), file, &(off_t){0}, 1));
}

static bool in_splice(void)
{
    int sink[2];
    expect(pipe(sink) == 0);
    return gave_up(splice(stuck(), NULL, sink[1], NULL, 1, 0));
}

static bool in_accept(void)
{
    return gave_up(accept(impatient(open_listener()), NULL, NULL));
}

static bool in_accept4(void)
{
    return gave_up(accept4(impatient(open_listener()), NULL, NULL, SOCK_CLOEXEC));
}

static bool in_connect(void)
{
    int listener = open_listener();
    while (connect_to(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0), listener) == 0)
        continue;
    return gave_up(connect_to(impatient(socket(AF_UNIX, SOCK_STREAM, 0)), listener));
}

static bool in_tcp_recv(void)
{
    int ends[2];
    connect_ends(AF_INET, SOCK_STREAM, ends);
    return gave_up(recv(impatient(ends[0]), &byte, 1, 0));
}

static bool in_fgets(void)
{
    return gave_up(fgets((char[8]){0}, 8, stuck_stream()) ? 0 : -1);
}

static bool in_fgets_chk(void)
{
    return gave_up(__fgets_chk((char[8]){0}, 8, 8, stuck_stream()) ? 0 : -1);
}

static bool in_fread(void)
{
    return gave_up(fread(&byte, 1, 1, stuck_stream()) ? 0 : -1);
}

static bool in_getc_unlocked(void)
{
    return gave_up(getc_unlocked(stuck_stream()));
}

static bool in_getline(void)
{
    return gave_up(getline(&(char *){NULL}, &(size_t){0}, stuck_stream()));
}

static bool in_fscanf(void)
{
    return gave_up(fscanf(stuck_stream(), "%c", &byte));
}

static bool in_fflush(void)
{
    return fputc('x', stuck_stream()) == 'x' && gave_up(fflush(stuck_stream()));
}

static bool in_dprintf(void)
{
    return gave_up(dprintf(stuck(), "%d", byte));
}

static const struct timed_wait waits[] = {
    TIMED(in_recv),     TIMED(in_recvfrom),      TIMED(in_recvmsg), TIMED(in_recvmmsg),
    TIMED(in_read),     TIMED(in_readv),         TIMED(in_preadv2), TIMED(in_read_chk),
    TIMED(in_recv_chk), TIMED(in_recvfrom_chk),  TIMED(in_send),    TIMED(in_sendto),
    TIMED(in_sendmsg),  TIMED(in_sendmmsg),      TIMED(in_write),   TIMED(in_writev),
    TIMED(in_sendfile), TIMED(in_splice),        TIMED(in_accept),  TIMED(in_accept4),
    TIMED(in_connect),  TIMED(in_tcp_recv),      TIMED(in_fgets),   TIMED(in_fgets_chk),
    TIMED(in_fread),    TIMED(in_getc_unlocked), TIMED(in_getline), TIMED(in_fscanf),
    TIMED(in_fflush),   TIMED(in_dprintf),
};

int main(int argc, char **argv)
{
    file = scratch_file();
    expect(write(file, "x", 1) == 1);
    run_timed_waits(argv, waits, COUNT(waits));
}
