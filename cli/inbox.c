#include "cli/inbox.h"

#include "preload/report/protocol.h"

#include <errno.h>
#include <sys/random.h>
#include <unistd.h>

enum { BIND_TRIES = 16, BATCH = 64, LAST_BATCHES = 256 };

bool letter_announces_start(const struct letter *letter)
{
    const char *event = strstr(letter->text, "\"event\": ");
    return event && text_after(event, "\"event\": \"start\"");
}

struct inbox inbox_open(void)
{
    struct inbox inbox = {.fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    if (inbox.fd < 0 || setsockopt(inbox.fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) != 0)
        fail("cannot make a socket: %s", strerror(errno));
    for (size_t tries = 0; tries < BIND_TRIES; tries++) {
        struct sockaddr_un address;
        if (getrandom(&inbox.token, sizeof inbox.token, 0) == sizeof inbox.token && inbox.token &&
            bind(inbox.fd, (struct sockaddr *)&address, protocol_address(inbox.token, &address)) ==
                0)
            return inbox;
    }
    fail("cannot bind a socket: %s", strerror(errno));
}

static void file_datagram(struct inbox *inbox, pid_t pid, const struct datagram *datagram,
                          size_t length)
{
    struct letter *letter = NULL;
    FOR_EACH_ITEM(other, inbox->partial)
        if (other->pid == pid)
            letter = other;
    if (!letter && !(datagram->flags & DATAGRAM_FIRST))
        return;
    if (!letter) {
        LIST_ADD(inbox->partial, (struct letter){.pid = pid});
        letter = &inbox->partial.items[inbox->partial.count - 1];
    }
    if (datagram->flags & DATAGRAM_FIRST)
        letter->length = 0;
    letter->text = must_have(realloc(letter->text, letter->length + length + 1));
    memcpy(letter->text + letter->length, datagram->text, length);
    letter->length += length;
    letter->text[letter->length] = '\0';
    if (datagram->flags & DATAGRAM_LAST) {
        LIST_ADD(inbox->letters, *letter);
        *letter = inbox->partial.items[--inbox->partial.count];
    }
}

static bool receive_one(struct inbox *inbox)
{
    static struct datagram datagram;
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(struct ucred))];
    } control;
    struct msghdr message = {
        .msg_iov = &(struct iovec){&datagram, sizeof datagram},
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = sizeof control,
    };
    ssize_t got = recvmsg(inbox->fd, &message, 0);
    if (got < 0)
        return false;
    const size_t header_bytes = offsetof(struct datagram, text);
    if ((size_t)got >= header_bytes && datagram.token == inbox->token && CMSG_FIRSTHDR(&message) &&
        control.header.cmsg_type == SCM_CREDENTIALS) {
        struct ucred sender;
        memcpy(&sender, CMSG_DATA(&control.header), sizeof sender);
        file_datagram(inbox, sender.pid, &datagram, (size_t)got - header_bytes);
    }
    return true;
}

bool inbox_receive(struct inbox *inbox)
{
    size_t count = 0;
    while (count < BATCH && receive_one(inbox))
        count++;
    return count;
}

void inbox_close(struct inbox *inbox)
{
    for (size_t batch = 0; batch < LAST_BATCHES && inbox_receive(inbox);)
        batch++;
    close(inbox->fd);
}
