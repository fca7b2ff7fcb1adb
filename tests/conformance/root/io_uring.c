/* The only pointers are in the kernel, as the user_data of pending io_uring requests. */
#include "tests/support/case.h"
#include <liburing.h>
#include <poll.h>
#include <sys/eventfd.h>

static struct io_uring ring;
static int events[BLOCKS];

/* The ring has one submission entry, so each request overwrites the user_data of the last. */
APART void submit(int id)
{
    struct io_uring_sqe *request = io_uring_get_sqe(&ring);
    expect(request && (events[id] = eventfd(0, 0)) >= 0);
    io_uring_prep_poll_add(request, events[id], POLLIN);
    io_uring_sqe_set_data(request, make(id));
    expect(io_uring_submit(&ring) == 1);
}

int main(void)
{
    if (io_uring_queue_init(1, &ring, 0) < 0)
        skip("io_uring");
    for (int id = 0; id < BLOCKS; id++)
        submit(id);
    churn();
    for (int id = 0; id < BLOCKS; id++) {
        struct io_uring_cqe *done;
        int result;
        expect(eventfd_write(events[id], 1) == 0);
        while ((result = io_uring_wait_cqe(&ring, &done)) == -EINTR)
            continue;
        expect(result == 0 && done->res > 0);
        check(io_uring_cqe_get_data(done), id);
        io_uring_cqe_seen(&ring, done);
    }
}
