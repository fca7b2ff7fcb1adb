/* A wait for a signal ends only when the program sends one, however much a thread churns. */
#include "tests/support/waits.h"

#include <poll.h>
#include <sys/signalfd.h>

static _Thread_local volatile sig_atomic_t handled;
static sigset_t no_signals, all_signals;

static void note(int signo)
{
    handled++;
}

static void send_signal(pthread_t blocked)
{
    pthread_kill(blocked, SIGUSR1);
}

static bool interrupted(long result)
{
    return result == -1 && errno == EINTR && handled == 1;
}

static const sigset_t *block_all(void)
{
    pthread_sigmask(SIG_BLOCK, &all_signals, NULL);
    return &all_signals;
}

static bool in_pause(void)
{
    return interrupted(pause());
}

static bool in_sigsuspend(void)
{
    block_all();
    return interrupted(sigsuspend(&no_signals));
}

static bool in_ppoll(void)
{
    block_all();
    return interrupted(ppoll(NULL, 0, NULL, &no_signals));
}

static bool in_sigwait(void)
{
    int signo;
    return sigwait(block_all(), &signo) == 0 && signo == SIGUSR1;
}

static bool in_sigwaitinfo(void)
{
    return sigwaitinfo(block_all(), NULL) == SIGUSR1;
}

static bool on_signalfd(void)
{
    struct signalfd_siginfo info;
    return read(signalfd(-1, block_all(), 0), &info, sizeof info) == sizeof info &&
           info.ssi_signo == SIGUSR1;
}

/* The program's own signal must still interrupt these. */
static bool in_read(void)
{
    int silent[2];
    return pipe(silent) == 0 && interrupted(read(silent[0], &(char){0}, 1));
}

static bool in_long_sleep(void)
{
    struct timespec left;
    long began = now_ms();
    if (!interrupted(nanosleep(&(struct timespec){.tv_sec = 1000}, &left)))
        return false;
    long accounted = now_ms() - began + left.tv_sec * 1000 + left.tv_nsec / 1000000;
    return accounted > 1000000 - 10 && accounted < 1000000 + 500;
}

#define SIGNALLED(function)              \
    {                                    \
#function, function, send_signal \
    }

static const struct endless_wait waits[] = {
    SIGNALLED(in_pause),   SIGNALLED(in_sigsuspend),  SIGNALLED(in_ppoll),
    SIGNALLED(in_sigwait), SIGNALLED(in_sigwaitinfo), SIGNALLED(on_signalfd),
    SIGNALLED(in_read),    SIGNALLED(in_long_sleep),
};

int main(int argc, char **argv)
{
    sigemptyset(&no_signals);
    sigfillset(&all_signals);
    on_signal(SIGUSR1, note, 0);
    run_endless_waits(argv, waits, COUNT(waits));
}
