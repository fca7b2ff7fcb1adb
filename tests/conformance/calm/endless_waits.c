/* Calls that block with no timeout return once, with their whole result, after a churn. */
#include "tests/support/sockets.h"
#include "tests/support/waits.h"

#include <linux/futex.h>
#include <semaphore.h>
#include <sys/file.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/uio.h>

static int queue, semaphores, listener, locked_file, futex_word, gate[2];
static sem_t semaphore;
static pid_t child;

struct message {
    long type;
    char byte;
};

static bool in_msgrcv(void)
{
    return msgrcv(queue, &(struct message){0}, 1, 0, 0) == 1;
}

static void end_msgrcv(pthread_t blocked)
{
    expect(msgsnd(queue, &(struct message){1, 0}, 1, 0) == 0);
}

static bool in_semop(void)
{
    return semop(semaphores, &(struct sembuf){0, -1, 0}, 1) == 0;
}

static void end_semop(pthread_t blocked)
{
    expect(semop(semaphores, &(struct sembuf){0, 1, 0}, 1) == 0);
}

static bool in_sem_wait(void)
{
    return sem_wait(&semaphore) == 0;
}

static void end_sem_wait(pthread_t blocked)
{
    sem_post(&semaphore);
}

static bool in_futex(void)
{
    return syscall(SYS_futex, &futex_word, FUTEX_WAIT, 0, NULL) == 0;
}

static void end_futex(pthread_t blocked)
{
    while (syscall(SYS_futex, &futex_word, FUTEX_WAKE, 1) == 0)
        nap(1);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static bool signalled;

static bool in_cond_wait(void)
{
    pthread_mutex_lock(&mutex);
    while (!signalled)
        pthread_cond_wait(&condition, &mutex);
    return pthread_mutex_unlock(&mutex) == 0;
}

static void end_cond_wait(pthread_t blocked)
{
    pthread_mutex_lock(&mutex);
    signalled = true;
    pthread_cond_signal(&condition);
    pthread_mutex_unlock(&mutex);
}

static bool in_accept(void)
{
    return accept(listener, NULL, NULL) >= 0;
}

static void end_accept(pthread_t blocked)
{
    expect(connect_to(socket(AF_UNIX, SOCK_STREAM, 0), listener) == 0);
}

static bool in_flock(void)
{
    char name[32];
    snprintf(name, sizeof name, "/proc/self/fd/%d", locked_file);
    return flock(open(name, O_RDONLY), LOCK_EX) == 0;
}

static void end_flock(pthread_t blocked)
{
    expect(flock(locked_file, LOCK_UN) == 0);
}

static bool in_waitpid(void)
{
    return waitpid(child, NULL, 0) == child;
}

static void end_waitpid(pthread_t blocked)
{
    close(gate[1]);
}

/* ---- Transfers that are partly done when they block, which a signal would end early */

enum { SIZE = 1 << 20 };
enum { WRITEV, SEND, SENDMSG, SENDFILE, FWRITE, SYSCALL_WRITE, SPLICE, RECVMSG, CHANNELS };
static int channels[CHANNELS][2];
static char data[SIZE];

#define WHOLE (&(struct iovec){data, SIZE})

static bool in_writev(void)
{
    return writev(channels[WRITEV][1], WHOLE, 1) == SIZE;
}

static bool in_send(void)
{
    return send(channels[SEND][1], data, SIZE, 0) == SIZE;
}

static bool in_sendmsg(void)
{
    return sendmsg(channels[SENDMSG][1], &(struct msghdr){.msg_iov = WHOLE, .msg_iovlen = 1}, 0) ==
           SIZE;
}

static bool in_sendfile(void)
{
    int file = scratch_file();
    return write(file, data, SIZE) == SIZE &&
           sendfile(channels[SENDFILE][1], file, &(off_t){0}, SIZE) == SIZE;
}

static bool in_fwrite(void)
{
    FILE *stream = fdopen(channels[FWRITE][1], "w");
    return fwrite(data, 1, SIZE, stream) == SIZE && fflush(stream) == 0;
}

static bool in_syscall_write(void)
{
    return syscall(SYS_write, channels[SYSCALL_WRITE][1], data, SIZE) == SIZE;
}

/* The kernel keeps the pipe locked while this waits for room in the socket. */
static bool in_splice(void)
{
    int full[2];
    expect(pipe(full) == 0 && fcntl(full[1], F_SETPIPE_SZ, SIZE) == SIZE);
    expect(write(full[1], data, SIZE) == SIZE);
    for (ssize_t left = SIZE, moved; left > 0; left -= moved)
        if ((moved = splice(full[0], NULL, channels[SPLICE][1], NULL, left, 0)) <= 0)
            return false;
    return true;
}

static void drain(int channel)
{
    static char copy[SIZE];
    expect(recv(channels[channel][0], copy, SIZE, MSG_WAITALL) == SIZE);
    verify(copy, SIZE, 0);
}

static void end_writev(pthread_t blocked)
{
    drain(WRITEV);
}

static void end_send(pthread_t blocked)
{
    drain(SEND);
}

static void end_sendmsg(pthread_t blocked)
{
    drain(SENDMSG);
}

static void end_sendfile(pthread_t blocked)
{
    drain(SENDFILE);
}

static void end_fwrite(pthread_t blocked)
{
    drain(FWRITE);
}

static void end_syscall_write(pthread_t blocked)
{
    drain(SYSCALL_WRITE);
}

static void end_splice(pthread_t blocked)
{
    drain(SPLICE);
}

static void end_recvmsg(pthread_t blocked)
{
    expect(write(channels[RECVMSG][1], "x", 1) == 1);
}

static bool in_recvmsg(void)
{
    struct msghdr message = {.msg_iov = &(struct iovec){(char[2]){0}, 2}, .msg_iovlen = 1};
    end_recvmsg(pthread_self());
    return recvmsg(channels[RECVMSG][0], &message, MSG_WAITALL) == 2;
}

#define WAIT(call)                   \
    {                                \
#call, in_##call, end_##call \
    }

static const struct endless_wait waits[] = {
    WAIT(msgrcv),    WAIT(semop),         WAIT(sem_wait), WAIT(futex),
    WAIT(cond_wait), WAIT(accept),        WAIT(flock),    WAIT(waitpid),
    WAIT(writev),    WAIT(send),          WAIT(sendmsg),  WAIT(sendfile),
    WAIT(fwrite),    WAIT(syscall_write), WAIT(splice),   WAIT(recvmsg),
};

static void remove_ipc(void)
{
    msgctl(queue, IPC_RMID, NULL);
    semctl(semaphores, 0, IPC_RMID);
}

int main(int argc, char **argv)
{
    expect(pipe(gate) == 0);
    if ((child = fork()) == 0)
        _exit(close(gate[1]) || read(gate[0], data, 1));
    if ((queue = msgget(IPC_PRIVATE, 0600)) < 0 || (semaphores = semget(IPC_PRIVATE, 1, 0600)) < 0)
        skip("System V IPC");
    atexit(remove_ipc);
    listener = open_listener();
    locked_file = scratch_file();
    expect(sem_init(&semaphore, 0, 0) == 0 && flock(locked_file, LOCK_EX) == 0);
    fill(data, SIZE, 0);
    for (int i = 0; i < CHANNELS; i++)
        connect_ends(AF_UNIX, SOCK_STREAM, channels[i]);
    run_endless_waits(argv, waits, COUNT(waits));
}
