/* free keeps errno, and so does a thread that only computes while another churns. */
#include "tests/support/case.h"

static void *compute(void *unused)
{
    errno = EDOM;
    while (churning())
        if (*(volatile int *)&errno != EDOM)
            fail("errno became %d in a thread that made no call", errno);
    return unused;
}

int main(void)
{
    pthread_t churner = start_churn(), bystander = start(compute, NULL);
    for (int round = 0; churning(); round++) {
        void *slots[BLOCKS + 2] = {[BLOCKS] = malloc(MB << round % 7)};
        for (int id = 0; id < BLOCKS; id++)
            slots[id] = make(id);
        for (int id = 0; id < COUNT(slots); id++) {
            errno = ERANGE;
            free(slots[id]);
            if (errno != ERANGE)
                fail("free set errno to %d", errno);
        }
        nap(10);
    }
    join(bystander);
    join(churner);
}
