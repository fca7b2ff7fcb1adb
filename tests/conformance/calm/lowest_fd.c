/* open returns the lowest free descriptor, starting from 3, during and after churn. */
#include "tests/support/case.h"

static int open_expecting(int wanted)
{
    int fd = open("/dev/null", O_RDONLY);
    if (fd != wanted)
        fail("open returned %d, not %d", fd, wanted);
    return fd;
}

int main(int argc, char **argv)
{
    if (argc == 1) {
        closefrom(3);
        execl("/proc/self/exe", argv[0], "with only 0, 1 and 2 open", NULL);
        fail("exec: %s", strerror(errno));
    }
    pthread_t churner = start_churn();
    while (churning())
        close(open_expecting(3));
    join(churner);
    for (int fd = 3; fd < 200; fd++)
        open_expecting(fd);
}
