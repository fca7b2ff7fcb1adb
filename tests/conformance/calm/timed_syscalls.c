/* Waits made through syscall(), or by the bare instruction, end on time while a thread churns. */
#include "tests/support/waits.h"

#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <sys/epoll.h>

static bool bare;
static int poller;

/* Inlined, so that the number is a constant beside the instruction, as it is in real programs. */
static inline __attribute__((always_inline)) bool gives(long wanted, long number, long a, long b,
                                                        long c, long d)
{
    if (!bare)
        return syscall(number, a, b, c, d, 0L, 0L) < 0 ? -errno == wanted : wanted == 0;
    long result = inline_syscall(number, a, b, c, d);
    errno = result < 0 ? (int)-result : 0;
    return result == wanted;
}

static bool in_epoll_wait(void)
{
    return gives(0, SYS_epoll_wait, poller, (long)&(struct epoll_event){0}, 1, WAIT_MS);
}

static bool in_nanosleep(void)
{
    return gives(0, SYS_nanosleep, (long)WAIT_TIMESPEC, 0, 0, 0);
}

static bool in_clock_nanosleep(void)
{
    return gives(0, SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, (long)WAIT_TIMESPEC, 0);
}

static bool in_poll(void)
{
    return gives(0, SYS_poll, 0, 0, WAIT_MS, 0);
}

static bool in_ppoll(void)
{
    return gives(0, SYS_ppoll, 0, 0, (long)WAIT_TIMESPEC, 0);
}

static bool in_futex(void)
{
    return gives(-ETIMEDOUT, SYS_futex, (long)&(int){0}, FUTEX_WAIT_PRIVATE, 0,
                 (long)WAIT_TIMESPEC);
}

static bool in_sigtimedwait(void)
{
    uint64_t wanted = 1 << (SIGUSR1 - 1);
    return gives(-EAGAIN, SYS_rt_sigtimedwait, (long)&wanted, 0, (long)WAIT_TIMESPEC, 8);
}

/* As libaio does it. */
static bool in_io_getevents(void)
{
    static aio_context_t context;
    if (!context && syscall(SYS_io_setup, 1, &context))
        return in_nanosleep();
    return syscall(SYS_io_getevents, context, 1, 1, &(struct io_event){0}, WAIT_TIMESPEC) == 0;
}

static const struct timed_wait waits[] = {
    TIMED(in_epoll_wait), TIMED(in_nanosleep), TIMED(in_clock_nanosleep), TIMED(in_poll),
    TIMED(in_ppoll),      TIMED(in_futex),     TIMED(in_sigtimedwait),    TIMED(in_io_getevents),
};

static const struct {
    const char *name;
    bool bare;
} entries[] = {{"through_libc", false}, {"bare_instruction", true}};

int main(int argc, char **argv)
{
    bare = CHOOSE(entries, argv)->bare;
    expect((poller = epoll_create1(0)) >= 0);
    run_timed_waits(argv + 1, waits, COUNT(waits));
}
