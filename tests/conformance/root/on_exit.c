/* The only pointers are the arguments of on_exit handlers. */
#include "tests/support/case.h"

static int left = BLOCKS;

static void handler(int status, void *block)
{
    (void)status;
    check(block, --left);
    if (left == 0)
        _exit(0);
}

static void not_reached(void)
{
    fail("%d handlers did not run", left);
}

APART void plant(int id)
{
    expect(on_exit(handler, make(id)) == 0);
}

int main(void)
{
    atexit(not_reached);
    for (int id = 0; id < BLOCKS; id++)
        plant(id);
    churn();
    return 1;
}
