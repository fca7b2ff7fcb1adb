/* POSIX aio reads, pending in the C library's own threads through churn, land in their heap blocks.
 */
#include "tests/support/case.h"
#include <aio.h>

enum { PIPES = 16, REQUESTS = 8 * PIPES, SIZE = 256 };
static struct aiocb *requests[REQUESTS];
static int pipes[PIPES][2];

APART void submit(int id)
{
    expect((requests[id] = malloc(sizeof(struct aiocb))) != NULL);
    *requests[id] = (struct aiocb){.aio_fildes = pipes[id % PIPES][0],
                                   .aio_buf = fill(malloc(SIZE), SIZE, REQUESTS + id),
                                   .aio_nbytes = SIZE,
                                   .aio_sigevent.sigev_notify = SIGEV_NONE};
    expect(aio_read(requests[id]) == 0);
}

int main(void)
{
    for (int i = 0; i < PIPES; i++)
        expect(pipe(pipes[i]) == 0);
    for (int id = 0; id < REQUESTS; id++)
        submit(id);
    churn();
    for (int id = 0; id < REQUESTS; id++) {
        char data[SIZE];
        expect(write(pipes[id % PIPES][1], fill(data, SIZE, id), SIZE) == SIZE);
        while (aio_error(requests[id]) == EINPROGRESS)
            aio_suspend((const struct aiocb *[]){requests[id]}, 1, NULL);
        expect(aio_return(requests[id]) == SIZE);
    }
    leak(128);
    for (int id = 0; id < REQUESTS; id++)
        verify((void *)requests[id]->aio_buf, SIZE, id);
}
