/* A program finds no handler installed, installs one for every signal, and sees no signal. */
#include "tests/support/case.h"

static void handler(int signo)
{
    fail("got signal %d", signo);
}

static int catchable(int signo)
{
    return signo != SIGKILL && signo != SIGSTOP && (signo <= SIGSYS || signo >= SIGRTMIN);
}

int main(void)
{
    struct sigaction action = {.sa_handler = handler}, old;
    leak(64);
    for (int signo = 1; signo <= SIGRTMAX; signo++)
        if (catchable(signo)) {
            expect(sigaction(signo, &action, &old) == 0);
            if (old.sa_handler != SIG_DFL && old.sa_handler != SIG_IGN)
                fail("signal %d already had a handler", signo);
        }
    gather(2);
    pthread_t thread = start(hold_on_stack, NULL);
    churn_while_others_sit();
    join(thread);
    for (int signo = 1; signo <= SIGRTMAX; signo++)
        if (catchable(signo) && (sigaction(signo, NULL, &old) || old.sa_handler != handler))
            fail("the handler of signal %d was replaced", signo);
}
