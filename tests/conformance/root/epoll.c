/* The only pointers are in the kernel, as epoll_event.data.ptr of added and modified entries. */
#include "tests/support/case.h"
#include <sys/epoll.h>
#include <sys/eventfd.h>

static int poller, events[BLOCKS];

APART void watch(int operation, int id)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLONESHOT, .data.ptr = make(id)};
    expect(epoll_ctl(poller, operation, events[id], &event) == 0);
}

int main(void)
{
    expect((poller = epoll_create1(0)) >= 0);
    for (int id = 0; id < BLOCKS; id++) {
        expect((events[id] = eventfd(0, 0)) >= 0);
        watch(EPOLL_CTL_ADD, id);
        if (id % 2)
            watch(EPOLL_CTL_MOD, id);
    }
    churn();
    for (int id = 0; id < BLOCKS; id++) {
        struct epoll_event event;
        expect(eventfd_write(events[id], 1) == 0 && epoll_wait(poller, &event, 1, 0) == 1);
        check(event.data.ptr, id);
    }
}
