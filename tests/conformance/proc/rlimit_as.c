/* Started with 2 GB of address space, a program can churn and still use a good part of it itself.
 */
#include "tests/support/case.h"
#include <sys/resource.h>

int main(int argc, char **argv)
{
    static void *slots[BLOCKS];
    if (argc == 1) {
        if (setrlimit(RLIMIT_AS, &(struct rlimit){2048 * MB, 2048 * MB}))
            skip("2 GB of address space");
        execl("/proc/self/exe", argv[0], "limited", NULL);
        fail("exec: %s", strerror(errno));
    }
    make_all(slots, BLOCKS);
    join(start_churn());
    void *large = fill(malloc(512 * MB), PAGE, 0);
    fill(map(256 * MB, MAP_PRIVATE), PAGE, 1);
    verify(large, PAGE, 0);
    check_all(slots, BLOCKS);
}
