/* A program that made no child gets ECHILD from wait and never sees SIGCHLD. */
#include "tests/support/case.h"

static void handler(int signo)
{
    fail("got signal %d", signo);
}

int main(void)
{
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = handler}, NULL);
    leak(128);
    pthread_t churner = start_churn();
    while (churning()) {
        expect(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
        usleep(200);
    }
    join(churner);
    expect(wait(NULL) == -1 && errno == ECHILD);
}
