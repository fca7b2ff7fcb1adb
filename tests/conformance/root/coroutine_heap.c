/* The only pointers are on the malloc'ed stack of a suspended coroutine. */
#include "tests/support/case.h"
#include <ucontext.h>

enum { STACK = 256 << 10 };
static ucontext_t outer, inner;

static void hold(void)
{
    void *slots[BLOCKS];
    for (int id = 0; id < BLOCKS; id++) {
        make_into(&slots[id], id);
        scrub();
        swapcontext(&inner, &outer);
    }
    check_all(slots, BLOCKS);
}

int main(void)
{
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = calloc(1, STACK), .ss_size = STACK};
    inner.uc_link = &outer;
    expect(inner.uc_stack.ss_sp != NULL);
    leak(128);
    makecontext(&inner, hold, 0);
    for (int id = 0; id < BLOCKS; id++) {
        swapcontext(&outer, &inner);
        leak_between_stores(id);
    }
    churn();
    swapcontext(&outer, &inner);
}
