/* The only pointers are on a thread's alternate signal stack and on the stack it came from. */
#include "tests/support/case.h"

enum { STACK = 256 << 10 };

/* Runs only from raise(), so it may call anything. */
static void handler(int signo)
{
    (void)signo;
    void *slots[BLOCKS];
    make_all(slots, BLOCKS);
    sit_out_churn();
    check_all(slots, BLOCKS);
}

static void *hold(void *unused)
{
    stack_t stack = {.ss_sp = map(STACK, MAP_PRIVATE), .ss_size = STACK};
    expect(sigaltstack(&stack, NULL) == 0);
    void *slots[BLOCKS];
    make_all(slots, BLOCKS);
    scrub();
    raise(SIGUSR1);
    check_all(slots, BLOCKS);
    return unused;
}

int main(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    gather(2);
    pthread_t thread = start(hold, NULL);
    churn_while_others_sit();
    join(thread);
}
