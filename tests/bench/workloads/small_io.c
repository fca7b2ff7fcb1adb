/* Writes 64 bytes and reads them back, over and over.
 *
 *   small_io pipe|file */
#include "tests/bench/workloads/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { MESSAGES = 1000000, MESSAGE_WORDS = 8 };

int main(int argc, char **argv)
{
    int ends[2] = {-1, -1};
    if (argc == 2 && strcmp(argv[1], "file") == 0) {
        ends[1] = open("messages", O_WRONLY | O_CREAT | O_EXCL, 0600);
        ends[0] = open("messages", O_RDONLY);
        if (ends[1] < 0 || unlink("messages") != 0)
            error(1, errno, "messages");
    } else if (argc != 2 || strcmp(argv[1], "pipe") != 0) {
        error(2, 0, "usage: small_io pipe|file");
    } else if (pipe(ends) != 0) {
        error(1, errno, "pipe");
    }

    uint64_t checksum = 0;
    for (uint64_t serial = 0; serial < MESSAGES; serial++) {
        uint64_t sent[MESSAGE_WORDS] = {serial};
        uint64_t received[MESSAGE_WORDS];
        if (write(ends[1], sent, sizeof sent) != sizeof sent ||
            read(ends[0], received, sizeof received) != sizeof received)
            error(1, errno, "short transfer");
        checksum += received[0];
    }
    print_checksum(checksum);
    return 0;
}
