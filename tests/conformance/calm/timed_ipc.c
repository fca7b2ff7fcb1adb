/* Timed waits on queues, semaphore sets and asynchronous I/O end on time while a thread churns. */
#include "tests/support/waits.h"

#include <aio.h>
#include <mqueue.h>
#include <sys/sem.h>

static mqd_t empty, full;
static int semaphores;
static struct aiocb pending;
static char byte;

static bool in_semtimedop(void)
{
    return semtimedop(semaphores, &(struct sembuf){0, -1, 0}, 1, WAIT_TIMESPEC) && errno == EAGAIN;
}

static bool in_mq_timedreceive(void)
{
    return mq_timedreceive(empty, &byte, 1, NULL, deadline(CLOCK_REALTIME)) < 0 &&
           errno == ETIMEDOUT;
}

static bool in_mq_timedsend(void)
{
    return mq_timedsend(full, "x", 1, 0, deadline(CLOCK_REALTIME)) && errno == ETIMEDOUT;
}

static bool in_aio_suspend(void)
{
    return aio_suspend((const struct aiocb *[]){&pending}, 1, WAIT_TIMESPEC) && errno == EAGAIN;
}

static mqd_t open_queue(void)
{
    char name[32];
    snprintf(name, sizeof name, "/dustpan-test-%d", getpid());
    struct mq_attr attr = {.mq_maxmsg = 1, .mq_msgsize = 1};
    mqd_t queue = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600, &attr);
    if (queue < 0)
        skip("POSIX message queues");
    mq_unlink(name);
    return queue;
}

static void remove_semaphores(void)
{
    semctl(semaphores, 0, IPC_RMID);
}

static const struct timed_wait waits[] = {
    TIMED(in_semtimedop),
    TIMED(in_mq_timedreceive),
    TIMED(in_mq_timedsend),
    TIMED(in_aio_suspend),
};

int main(int argc, char **argv)
{
    int silent[2];
    empty = open_queue();
    full = open_queue();
    expect(mq_send(full, "x", 1, 0) == 0 && pipe(silent) == 0);
    pending = (struct aiocb){.aio_fildes = silent[0],
                             .aio_buf = &byte,
                             .aio_nbytes = 1,
                             .aio_sigevent.sigev_notify = SIGEV_NONE};
    expect(aio_read(&pending) == 0);
    if ((semaphores = semget(IPC_PRIVATE, 1, 0600)) < 0)
        skip("System V semaphores");
    atexit(remove_semaphores);
    run_timed_waits(argv, waits, COUNT(waits));
}
