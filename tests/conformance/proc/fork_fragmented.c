/* Forks after freeing 90% of 200 MB at random; both sides churn, and their writes stay their own.
 */
#include "tests/support/case.h"

enum { MANY = 580000 };
static void *blocks[MANY];

static size_t small_size(int id)
{
    return size_of(2 + id % 4);
}

/* Every survivor must hold the pattern of version FROM, and is given that of version TO. */
static void rewrite(int from, int to)
{
    for (int id = 0; id < MANY; id++)
        if (blocks[id]) {
            verify(blocks[id], small_size(id), from * MANY + id);
            fill(blocks[id], small_size(id), to * MANY + id);
        }
}

int main(void)
{
    uint64_t random = 1;
    for (int id = 0; id < MANY; id++)
        blocks[id] = fill(malloc(small_size(id)), small_size(id), id);
    for (int id = 0; id < MANY; id++)
        if (next_random(&random) % 10) {
            free(blocks[id]);
            blocks[id] = NULL;
        }
    /* Large blocks cannot fill the holes, so the survivors stay sparse until the fork. */
    for (int i = 0; i < 128; i++)
        fill(malloc(MB), MB, i);
    nap(200);

    pid_t child = fork();
    int version = child ? 1 : 2;
    rewrite(0, version);
    churn();
    rewrite(version, version + 2);
    if (child == 0)
        _exit(0);
    reap(child);
    rewrite(version + 2, 0);
}
