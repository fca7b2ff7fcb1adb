/* Threads with PTHREAD_STACK_MIN stacks, a good part of it in use, can churn and sit out churn. */
#include "tests/support/case.h"
#include <limits.h>

static void *body(void *churns)
{
    void *slots[BLOCKS];
    make_all(slots, BLOCKS);
    meet();
    if (churns)
        leak(256);
    meet();
    check_all(slots, BLOCKS);
    return NULL;
}

int main(void)
{
    gather(2);
    pthread_t first = start_sized(body, NULL, PTHREAD_STACK_MIN);
    pthread_t second = start_sized(body, (void *)"churns", PTHREAD_STACK_MIN);
    join(first);
    join(second);
}
