/* usage: graph SEED
 * Builds a random graph of blocks, and prints it for test_kinds.py to classify by itself: a line
 * "size target:offset ..." for each block, then one for the roots. */
#include "tests/leaks/programs/rows.h"

enum { BLOCKS = 400, ROOTS = 12, EDGES = 3 };

static char *volatile roots[ROOTS];

static char *pick_target(char **blocks)
{
    long target = random() % BLOCKS;
    int offset = random() % 4 ? 0 : 13;
    printf(" %ld:%d", target, offset);
    return blocks[target] + offset;
}

int main(int count, char **arguments)
{
    static char *blocks[BLOCKS];
    static size_t sizes[BLOCKS];
    REQUIRE(count == 2);
    srandom((unsigned)atoi(arguments[1]));
    for (size_t index = 0; index < BLOCKS; index++)
        blocks[index] =
            malloc(sizes[index] = 32 + (size_t)(random() % (random() % 9 ? 200 : 99999)));
    for (size_t index = 0; index < BLOCKS; index++) {
        printf("%zu", sizes[index]);
        for (long edge = random() % (EDGES + 1); edge-- > 0;)
            ((char **)blocks[index])[sizes[index] / sizeof *blocks - 1 - (size_t)edge] =
                pick_target(blocks);
        putchar('\n');
    }
    putchar('0');
    for (size_t index = 0; index < ROOTS; index++)
        roots[index] = pick_target(blocks);
    putchar('\n');
    explicit_bzero(blocks, sizeof blocks);
    return 0;
}
