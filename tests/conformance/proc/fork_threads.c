/* Forks while other threads allocate; the child churns, and each side's writes stay its own. */
#include "tests/support/case.h"

static void *slots[BLOCKS];
static _Atomic int done;

static void *allocate(void *unused)
{
    for (int id = 0; !done; id = (id + 1) % BLOCKS) {
        void *block = make(id);
        check(block, id);
        free(block);
    }
    return unused;
}

/* Every block must hold the pattern of version FROM, and is given that of version TO. */
static void rewrite(int from, int to)
{
    for (int id = 0; id < BLOCKS; id++) {
        verify(slots[id], size_of(id), from * BLOCKS + id);
        fill(slots[id], size_of(id), to * BLOCKS + id);
    }
}

int main(void)
{
    make_all(slots, BLOCKS);
    pthread_t churner = start_churn(), allocator = start(allocate, NULL);
    for (int version = 0; version < 8; version++) {
        pid_t child = fork();
        if (child == 0) {
            rewrite(version, 100);
            leak(version == 4 ? 256 : 8);
            rewrite(100, 101);
            _exit(0);
        }
        rewrite(version, version + 1);
        reap(child);
    }
    done = 1;
    join(allocator);
    join(churner);
    rewrite(8, 0);
}
