/* The only pointers are pthread_setspecific values, under keys below and above 32, in two threads.
 */
#include "tests/support/case.h"

static pthread_key_t keys[BLOCKS];

APART void plant(void)
{
    for (int id = 0; id < BLOCKS; id++)
        expect(pthread_setspecific(keys[id], make(id)) == 0);
}

static void check_keys(void)
{
    for (int id = 0; id < BLOCKS; id++)
        check(pthread_getspecific(keys[id]), id);
}

static void *hold(void *unused)
{
    plant();
    sit_out_churn();
    check_keys();
    return unused;
}

int main(void)
{
    for (int id = 0; id < BLOCKS; id++)
        expect(pthread_key_create(&keys[id], NULL) == 0);
    gather(2);
    pthread_t thread = start(hold, NULL);
    plant();
    churn_while_others_sit();
    check_keys();
    join(thread);
}
