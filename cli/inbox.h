/* The socket at which the library's reports arrive. See preload/report/protocol.h. */
#pragma once

#include "cli/common.h"

#include <sys/types.h>

/* A report's text. The kernel vouches for the pid, as this process numbers it. */
struct letter {
    pid_t pid;
    char *text;
    size_t length;
};

/* Whether it only says that a program has started. */
bool letter_announces_start(const struct letter *letter);

struct inbox {
    int fd;
    uint64_t token;
    LIST(struct letter) partial;
    LIST(struct letter) letters; /* whole ones, in the order of arrival */
};

struct inbox inbox_open(void);

/* Takes some of what has arrived, without waiting. False if there was nothing. */
bool inbox_receive(struct inbox *inbox);

/* Takes what has arrived, up to a bound, since senders may go on. The letters remain. */
void inbox_close(struct inbox *inbox);
