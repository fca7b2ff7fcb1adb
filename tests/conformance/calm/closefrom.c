/* After closefrom(3) and dup2 over every descriptor, churn leaves them and their file alone. */
#include "tests/support/barrier.h"
#include <sys/stat.h>

enum { SIZE = 1000 };

int main(void)
{
    char text[SIZE + 1];
    long limit = sysconf(_SC_OPEN_MAX);
    /* The last few stay free, as they would in any program that still means to open a file. */
    int end = (limit < 32768 ? limit : 32768) - 16;
    leak(128);
    closefrom(3);
    expect(memfd_create("victim", 0) == 3 && pwrite(3, fill(text, SIZE, 0), SIZE, 0) == SIZE);
    for (int fd = 4; fd < end; fd++)
        expect(dup2(3, fd) == fd);
    barrier_case(make_into);

    struct stat file, other;
    expect(fstat(3, &file) == 0);
    for (int fd = 4; fd < end; fd++)
        if (fstat(fd, &other) || other.st_ino != file.st_ino || other.st_dev != file.st_dev)
            fail("descriptor %d was closed or replaced", fd);
    expect(lseek(3, 0, SEEK_CUR) == 0 && read(3, text, sizeof text) == SIZE);
    verify(text, SIZE, 0);
}
