/* Every signal stays the program's to send, catch, ignore, reset and die of. */
#include "tests/support/case.h"

#include <sys/resource.h>

static _Atomic int received[NSIG];

static bool catchable(int signo)
{
    return signo != SIGKILL && signo != SIGSTOP && (signo <= SIGSYS || signo >= SIGRTMIN);
}

static void count(int signo)
{
    received[signo]++;
}

static void set_all(void (*handler)(int))
{
    for (int signo = 1; signo <= SIGRTMAX; signo++)
        if (catchable(signo))
            expect(signal(signo, handler) != SIG_ERR);
}

static void each_arrives_once(void)
{
    set_all(count);
    pthread_t churner = start_churn();
    for (int round = 1; churning(); round++)
        for (int signo = 1; signo <= SIGRTMAX; signo++)
            if (catchable(signo) && (raise(signo) || received[signo] != round))
                fail("signal %d arrived %d times, not %d", signo, received[signo], round);
    join(churner);
}

static void all_ignored(void)
{
    leak(64);
    set_all(SIG_IGN);
    spin_through_churn();
}

static void all_reset(void)
{
    spin_through_churn();
    set_all(SIG_DFL);
    spin_through_churn();
}

static void all_blocked_while_running(void)
{
    sigset_t all, pending;
    sigfillset(&all);
    expect(sigprocmask(SIG_SETMASK, &all, NULL) == 0);
    spin_through_churn();
    expect(sigpending(&pending) == 0 && sigisemptyset(&pending));
}

static void spin_in_handler(int signo)
{
    spin_through_churn();
}

static void all_blocked_by_handler(void)
{
    struct sigaction action = {.sa_handler = spin_in_handler};
    sigfillset(&action.sa_mask);
    expect(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
}

static void blocked_stay_pending(void)
{
    set_all(count);
    for (int signo = SIGRTMIN; signo <= SIGRTMAX; signo++) {
        block_signal(signo);
        expect(raise(signo) == 0);
    }
    spin_through_churn();
    for (int signo = SIGRTMIN; signo <= SIGRTMAX; signo++) {
        sigset_t one = block_signal(signo);
        expect(received[signo] == 0 && sigprocmask(SIG_UNBLOCK, &one, NULL) == 0);
        expect(received[signo] == 1);
    }
}

static void defaults_still_kill(void)
{
    static const int harmless[] = {SIGCHLD, SIGCONT, SIGURG, SIGWINCH, SIGTSTP, SIGTTIN, SIGTTOU};
    spin_through_churn();
    expect(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
    for (int signo = 1; signo <= SIGRTMAX; signo++) {
        bool fatal = catchable(signo);
        for (int i = 0; i < COUNT(harmless); i++)
            fatal &= signo != harmless[i];
        if (!fatal)
            continue;
        int status;
        pid_t child = fork();
        if (child == 0) {
            signal(signo, SIG_DFL);
            _exit(kill(getpid(), signo));
        }
        if (waitpid(child, &status, 0) != child || !WIFSIGNALED(status) ||
            WTERMSIG(status) != signo)
            fail("signal %d left status %#x", signo, status);
    }
}

static void **guarded;

static void unguard(int signo)
{
    count(signo);
    mprotect(guarded, PAGE, PROT_READ | PROT_WRITE);
}

/* As a runtime with its own write barrier does. */
static void own_faults(void)
{
    make_all(guarded = map(PAGE, MAP_PRIVATE), BLOCKS);
    on_signal(SIGSEGV, unguard, 0);
    on_signal(SIGBUS, unguard, 0);
    expect(mprotect(guarded, PAGE, PROT_NONE) == 0);
    spin_through_churn();
    expect(received[SIGSEGV] == 0 && received[SIGBUS] == 0);
    check_all(guarded, BLOCKS);
    expect(received[SIGSEGV] == 1);
}

static void stopped_and_continued(void)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        spin_through_churn();
        exit(0);
    }
    for (int round = 0; round < 10; round++) {
        nap(20);
        expect(kill(child, SIGSTOP) == 0 && waitpid(child, &status, WUNTRACED) == child);
        expect(WIFSTOPPED(status));
        nap(5);
        expect(kill(child, SIGCONT) == 0);
    }
    reap(child);
}

static const struct variant variants[] = {
    ROW(each_arrives_once),
    ROW(all_ignored),
    ROW(all_reset),
    ROW(all_blocked_while_running),
    ROW(all_blocked_by_handler),
    ROW(blocked_stay_pending),
    ROW(defaults_still_kill),
    ROW(own_faults),
    ROW(stopped_and_continued),
};

int main(int argc, char **argv)
{
    CHOOSE(variants, argv)->run();
}
