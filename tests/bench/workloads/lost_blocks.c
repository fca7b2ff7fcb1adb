/* Loses 10 million blocks from 10,000 separate calls of malloc, so that a tool sees 10,000
 * sites however short its stacks are. */
#include "tests/bench/workloads/workload.h"

enum { BLOCKS_PER_SITE = 1000, BLOCK_BYTES = 24 };

#define TEN_TIMES(code) code code code code code code code code code code

static void *volatile latest;

// NOLINTNEXTLINE(readability-function-size): the 10,000 statements are the workload.
static void lose_one_at_each_site(void)
{
    TEN_TIMES(TEN_TIMES(TEN_TIMES(TEN_TIMES(latest = malloc(BLOCK_BYTES);))))
}

int main(void)
{
    uint64_t rounds = 0;
    for (; rounds < BLOCKS_PER_SITE; rounds++) {
        lose_one_at_each_site();
        or_exit(latest);
    }
    latest = NULL;
    print_checksum(rounds);
    return 0;
}
