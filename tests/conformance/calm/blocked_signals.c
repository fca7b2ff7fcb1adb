/* Threads that block every signal keep their mask and their blocks, and find no signal pending. */
#include "tests/support/case.h"

static void *hold(void *raw)
{
    sigset_t all, mask, pending;
    sigfillset(&all);
    if (raw)
        expect(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &(uint64_t){-1}, NULL, 8) == 0);
    else
        expect(pthread_sigmask(SIG_SETMASK, &all, NULL) == 0);
    void *slots[BLOCKS];
    make_all(slots, BLOCKS);
    sit_out_churn();
    check_all(slots, BLOCKS);
    expect(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && sigpending(&pending) == 0);
    for (int signo = 1; signo <= SIGRTMAX; signo++) {
        if (signo != SIGKILL && signo != SIGSTOP && sigismember(&all, signo) == 1 &&
            !sigismember(&mask, signo))
            fail("signal %d is not blocked", signo);
        if (sigismember(&pending, signo) == 1)
            fail("signal %d is pending", signo);
    }
    return NULL;
}

int main(void)
{
    gather(3);
    pthread_t first = start(hold, NULL), second = start(hold, (void *)"raw");
    churn_while_others_sit();
    join(first);
    join(second);
}
