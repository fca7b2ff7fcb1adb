/* Waits for descriptors and signals time out on time while a thread churns. */
#include "tests/support/waits.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <termios.h>

/* What _FORTIFY_SOURCE turns poll and ppoll into. */
int __poll_chk(struct pollfd *fds, nfds_t count, int timeout, size_t size);
int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                const sigset_t *mask, size_t size);

static int silent[2], poller, terminal;
static sigset_t no_signals, all_signals;

#define SILENT (&(struct pollfd){.fd = silent[0], .events = POLLIN})
#define EVENT (&(struct epoll_event){0})

static fd_set *silent_set(void)
{
    static _Thread_local fd_set set;
    FD_SET(silent[0], &set);
    return &set;
}

static bool in_poll(void)
{
    return poll(SILENT, 1, WAIT_MS) == 0;
}

static bool in_ppoll(void)
{
    return ppoll(SILENT, 1, WAIT_TIMESPEC, &no_signals) == 0;
}

static bool in_ppoll_masked(void)
{
    return ppoll(SILENT, 1, WAIT_TIMESPEC, &all_signals) == 0;
}

static bool in_poll_chk(void)
{
    return __poll_chk(SILENT, 1, WAIT_MS, sizeof *SILENT) == 0;
}

static bool in_ppoll_chk(void)
{
    return __ppoll_chk(SILENT, 1, WAIT_TIMESPEC, NULL, sizeof *SILENT) == 0;
}

static bool in_select(void)
{
    struct timeval *left = WAIT_TIMEVAL;
    return select(silent[0] + 1, silent_set(), NULL, NULL, left) == 0 && left->tv_usec == 0;
}

static bool in_pselect(void)
{
    return pselect(silent[0] + 1, silent_set(), NULL, NULL, WAIT_TIMESPEC, &no_signals) == 0;
}

static bool in_epoll_wait(void)
{
    return epoll_wait(poller, EVENT, 1, WAIT_MS) == 0;
}

static bool in_epoll_pwait(void)
{
    return epoll_pwait(poller, EVENT, 1, WAIT_MS, &no_signals) == 0;
}

static bool in_epoll_pwait2(void)
{
    int ready = epoll_pwait2(poller, EVENT, 1, WAIT_TIMESPEC, NULL);
    return ready < 0 && errno == ENOSYS ? in_epoll_wait() : ready == 0;
}

static bool in_sigtimedwait(void)
{
    pthread_sigmask(SIG_BLOCK, &all_signals, NULL);
    return sigtimedwait(&all_signals, NULL, WAIT_TIMESPEC) < 0 && errno == EAGAIN;
}

static bool on_signalfd(void)
{
    pthread_sigmask(SIG_BLOCK, &all_signals, NULL);
    struct pollfd any = {.fd = signalfd(-1, &all_signals, 0), .events = POLLIN};
    return poll(&any, 1, WAIT_MS) == 0 && close(any.fd) == 0;
}

static bool on_timerfd(void)
{
    uint64_t expiries;
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value = *WAIT_TIMESPEC}, NULL);
    return read(timer, &expiries, sizeof expiries) == sizeof expiries && close(timer) == 0;
}

/* A restarted read would begin its timeout again. */
static bool on_terminal(void)
{
    char byte;
    return read(terminal, &byte, 1) == 0;
}

static void open_terminal(void)
{
    struct termios mode;
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    if (master < 0)
        skip("a pseudo-terminal");
    expect(unlockpt(master) == 0 && (terminal = open(ptsname(master), O_RDWR | O_NOCTTY)) >= 0);
    expect(tcgetattr(terminal, &mode) == 0);
    cfmakeraw(&mode);
    mode.c_cc[VMIN] = 0;
    mode.c_cc[VTIME] = WAIT_MS / 100;
    expect(tcsetattr(terminal, TCSANOW, &mode) == 0);
}

static const struct timed_wait waits[] = {
    TIMED(in_epoll_wait), TIMED(in_epoll_pwait),  TIMED(in_epoll_pwait2), TIMED(in_poll),
    TIMED(in_ppoll),      TIMED(in_ppoll_masked), TIMED(in_poll_chk),     TIMED(in_ppoll_chk),
    TIMED(in_select),     TIMED(in_pselect),      TIMED(in_sigtimedwait), TIMED(on_signalfd),
    TIMED(on_timerfd),    TIMED(on_terminal),
};

int main(int argc, char **argv)
{
    expect(pipe(silent) == 0 && (poller = epoll_create1(0)) >= 0);
    open_terminal();
    sigemptyset(&no_signals);
    sigfillset(&all_signals);
    run_timed_waits(argv, waits, COUNT(waits));
}
