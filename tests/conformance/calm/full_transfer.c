/* A blocked write to a pipe and a recv with MSG_WAITALL are not cut short by churn. */
#include "tests/support/case.h"
#include <sys/socket.h>

enum { SIZE = 1 << 20 };
static int channel[2], pair[2];

static void *write_all(void *data)
{
    ssize_t done = write(channel[1], data, SIZE);
    if (done != SIZE)
        fail("write moved %zd of %d bytes", done, SIZE);
    return NULL;
}

static void *receive_all(void *unused)
{
    char two[2];
    ssize_t done = recv(pair[0], two, 2, MSG_WAITALL);
    if (done != 2)
        fail("recv moved %zd of 2 bytes", done);
    return unused;
}

int main(void)
{
    static char copy[SIZE];
    expect(pipe(channel) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    expect(write(pair[1], "a", 1) == 1);
    pthread_t writer = start(write_all, fill(malloc(SIZE), SIZE, 0));
    pthread_t receiver = start(receive_all, NULL);
    nap(50);
    churn();
    expect(write(pair[1], "b", 1) == 1);
    for (ssize_t done = 0, got; done < SIZE; done += got)
        expect((got = read(channel[0], copy + done, SIZE - done)) > 0);
    join(writer);
    join(receiver);
    verify(copy, SIZE, 0);
}
