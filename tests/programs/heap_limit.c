/* Presses against --max-heap=64m. */
#include "tests/support/case.h"

#define LIMIT (64 * MB)

/* A table, so that one stale pointer cannot keep more than one block. */
static void *blocks[LIMIT / 200];

/* Returns how many blocks it got before ENOMEM. */
APART int fill_heap(size_t size)
{
    int count = 0;
    for (errno = 0; (blocks[count] = malloc(size)); count++) {
        fill(blocks[count], size, count);
        expect((count + 1) * size <= LIMIT);
    }
    expect(errno == ENOMEM);
    if (count * size < LIMIT * 2 / 3)
        fail("ENOMEM came after only %zu MB", count * size / MB);
    return count;
}

static void exhaust_twice(size_t size)
{
    for (int round = 0; round < 2; round++) {
        int count = fill_heap(size);
        errno = 0;
        void *grown = realloc(blocks[0], LIMIT / 2);
        expect(grown == NULL && errno == ENOMEM);
        for (int id = 0; id < count; id++)
            verify(blocks[id], size, id);
        explicit_bzero(blocks, sizeof blocks);
        scrub();
    }
}

static void small_blocks(void)
{
    exhaust_twice(250);
}

static void large_blocks(void)
{
    exhaust_twice(250000);
}

static void one_request_too_big(void)
{
    errno = 0;
    expect(malloc(2 * LIMIT) == NULL && errno == ENOMEM);
    for (int round = 0; round < 10; round++) {
        fill(malloc(LIMIT / 4), LIMIT / 4, 0);
        scrub();
    }
}

/* Garbage, on probation or not, must never be the reason for ENOMEM. */
static void leak_within_limit(void)
{
    enum { SIZE = 1000, LIVE = 44 * MB / SIZE };
    for (int i = 0; i < 8 * LIVE; i++)
        blocks[i % LIVE] = fill(malloc(SIZE), SIZE, i % LIVE);
    for (int id = 0; id < LIVE; id++)
        verify(blocks[id], SIZE, id);
}

/* Each collection could win back only a few kilobytes. Failing is better than that. */
static void leak_when_nearly_full(void)
{
    int count = fill_heap(250);
    explicit_bzero(&blocks[count - 100], 100 * sizeof *blocks);
    for (int i = 0; i < 1000000 && malloc(250); i++)
        continue;
    memset(blocks + 1, 0, sizeof blocks - sizeof *blocks);
    leak(16);
    verify(blocks[0], 250, 0);
}

static const struct variant variants[] = {
    ROW(small_blocks),      ROW(large_blocks),          ROW(one_request_too_big),
    ROW(leak_within_limit), ROW(leak_when_nearly_full),
};

int main(int argc, char **argv)
{
    CHOOSE(variants, argv)->run();
}
