/* vfork works while another thread churns, with the suspended parent holding blocks on its stack.
 */
#include "tests/support/case.h"

APART void run_child(volatile int execs)
{
    pid_t child = vfork();
    if (child == 0) {
        if (execs)
            execl("/proc/self/exe", "child", "exits at once", NULL);
        else
            usleep(20000);
        _exit(execs ? 127 : 0);
    }
    reap(child);
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1)
        return 0;
    void *slots[BLOCKS];
    make_all(slots, BLOCKS);
    pthread_t churner = start_churn();
    for (int round = 0; churning(); round++)
        run_child(round % 2);
    join(churner);
    check_all(slots, BLOCKS);
}
