/* The only pointers are in the static thread-local storage of the main thread and of another. */
#include "tests/support/case.h"

static _Thread_local void *slots[BLOCKS];

static void *hold(void *unused)
{
    make_all(slots, BLOCKS);
    sit_out_churn();
    check_all(slots, BLOCKS);
    return unused;
}

int main(void)
{
    gather(2);
    pthread_t thread = start(hold, NULL);
    make_all(slots, BLOCKS);
    churn_while_others_sit();
    check_all(slots, BLOCKS);
    join(thread);
}
