#include "tests/support/sockets.h"

#include "tests/support/case.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

int connect_to(int client, int listener)
{
    struct sockaddr_storage address;
    socklen_t length = sizeof address;
    expect(getsockname(listener, (struct sockaddr *)&address, &length) == 0);
    return connect(client, (struct sockaddr *)&address, length);
}

void connect_ends(int family, int type, int ends[2])
{
    if (family == AF_UNIX) {
        expect(socketpair(AF_UNIX, type, 0, ends) == 0);
        return;
    }
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int bound = socket(AF_INET, type, 0);
    if (bind(bound, (struct sockaddr *)&address, sizeof address))
        skip("a loopback interface");
    expect(type != SOCK_STREAM || listen(bound, 1) == 0);
    expect((ends[1] = socket(AF_INET, type, 0)) >= 0 && connect_to(ends[1], bound) == 0);
    ends[0] = bound;
    if (type == SOCK_STREAM) {
        expect(setsockopt(ends[1], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0);
        expect((ends[0] = accept(bound, NULL, NULL)) >= 0 && close(bound) == 0);
    }
}

int open_listener(void)
{
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    struct sockaddr address = {.sa_family = AF_UNIX};
    expect(bind(listener, &address, sizeof address.sa_family) == 0 && listen(listener, 0) == 0);
    return listener;
}

void fill_to_brim(int fd)
{
    static const char filler[PAGE];
    int flags = fcntl(fd, F_GETFL);
    expect(fcntl(fd, F_SETFL, flags | O_NONBLOCK) == 0);
    while (write(fd, filler, sizeof filler) > 0)
        continue;
    expect(errno == EAGAIN && fcntl(fd, F_SETFL, flags) == 0);
}
