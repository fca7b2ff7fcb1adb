/* 500 live threads each hold blocks on the stack and in thread-local storage through churn. */
#include "tests/support/case.h"

enum { THREADS = 500, EACH = 7 };
static _Thread_local void *in_tls[EACH];

static void *hold(void *unused)
{
    void *on_stack[EACH];
    make_all(on_stack, EACH);
    make_all(in_tls, EACH);
    sit_out_churn();
    check_all(on_stack, EACH);
    check_all(in_tls, EACH);
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];
    gather(THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_sized(hold, NULL, 256 << 10);
    churn_while_others_sit();
    for (int i = 0; i < THREADS; i++)
        join(threads[i]);
}
