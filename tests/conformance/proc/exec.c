/* exec during another thread's churn hands on no extra descriptor, child or signal state. */
#include "tests/support/case.h"

enum { GENERATIONS = 4 };

static void check_inheritance(void)
{
    sigset_t blocked, pending;
    expect(sigprocmask(SIG_BLOCK, NULL, &blocked) == 0 && sigisemptyset(&blocked));
    expect(sigpending(&pending) == 0 && sigisemptyset(&pending));
    expect(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
    for (int fd = 3; fd < 32768; fd++)
        if (fcntl(fd, F_GETFD) == 0)
            fail("descriptor %d was inherited", fd);
}

int main(int argc, char **argv)
{
    static void *slots[BLOCKS];
    int generation = argc > 1 ? atoi(argv[1]) : 0;
    if (generation > 0) {
        check_inheritance();
    } else {
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        closefrom(3);
    }
    if (generation == GENERATIONS)
        return 0;
    make_all(slots, BLOCKS);
    start_churn();
    leak(96);
    check_all(slots, BLOCKS);
    execl("/proc/self/exe", argv[0], (char[]){'1' + generation, 0}, NULL);
    fail("exec: %s", strerror(errno));
}
