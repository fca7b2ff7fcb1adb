/* A single-threaded program can still unshare(CLONE_NEWUSER) after churn, and churn afterwards. */
#include "tests/support/case.h"
#include <sched.h>

int main(void)
{
    static void *slots[BLOCKS];
    if (access("/proc/self/ns/user", F_OK))
        skip("user namespaces");
    churn();
    if (unshare(CLONE_NEWUSER)) {
        if (errno != EINVAL)
            skip("permission to make a user namespace");
        fail("unshare gave EINVAL: the process is not single-threaded");
    }
    make_all(slots, BLOCKS);
    churn();
    check_all(slots, BLOCKS);
}
