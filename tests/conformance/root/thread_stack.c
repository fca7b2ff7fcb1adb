/* The only pointers are on the stacks of blocked threads, the main thread among them. */
#include "tests/support/case.h"

static void *churner(void *unused)
{
    churn_while_others_sit();
    return unused;
}

int main(void)
{
    gather(3);
    pthread_t first = start(hold_on_stack, NULL), second = start(churner, NULL);
    hold_on_stack(NULL);
    join(first);
    join(second);
}
