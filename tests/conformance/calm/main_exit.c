/* The main thread leaves with pthread_exit; the others churn, and the last one ends the process. */
#include "tests/support/case.h"

static pthread_t main_thread;
static void *in_data[BLOCKS], **in_mapping;

static void *churner(void *unused)
{
    join(main_thread);
    make_all(in_mapping = map(PAGE, MAP_PRIVATE), BLOCKS);
    churn_while_others_sit();
    check_all(in_data, BLOCKS);
    check_all(in_mapping, BLOCKS);
    return unused;
}

int main(void)
{
    main_thread = pthread_self();
    leak(64);
    make_all(in_data, BLOCKS);
    gather(2);
    start(hold_on_stack, NULL);
    start(churner, NULL);
    pthread_exit(NULL);
}
