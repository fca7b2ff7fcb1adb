/* The only pointers are on the stack of a coroutine and on the stack that it was entered from,
 * wherever the former lies, while the coroutine churns, or blocks as another thread does. */
#include "tests/support/case.h"

#include <ucontext.h>

enum { ROOMY = 256 << 10, TINY = 3 << 10, CANARY = 16 << 10 };
static ucontext_t outer, inner;
static bool sits;

static void roomy_body(void)
{
    void *slots[BLOCKS];
    make_all(slots, BLOCKS);
    if (sits)
        sit_out_churn();
    else
        churn();
    check_all(slots, BLOCKS);
}

/* There is room for glibc's malloc, but not for a signal frame or a collection. */
static void tiny_body(void)
{
    void *slots[SIZE_KINDS];
    make_all(slots, SIZE_KINDS);
    if (sits) {
        meet();
        meet();
    } else {
        leak(256);
    }
    check_all(slots, SIZE_KINDS);
}

/* When `stack` is carved from a caller's frame, this frame lies below the stack pointer. */
APART void enter(char *stack, size_t size)
{
    void *slots[BLOCKS];
    expect(stack != NULL);
    make_all(slots, BLOCKS);
    scrub();
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    inner.uc_link = &outer;
    makecontext(&inner, size == TINY ? tiny_body : roomy_body, 0);
    swapcontext(&outer, &inner);
    check_all(slots, BLOCKS);
}

static void in_heap(void)
{
    enter(malloc(ROOMY), ROOMY);
}

static void in_mapping(void)
{
    enter((char *)map(ROOMY, MAP_PRIVATE), ROOMY);
}

static void in_data(void)
{
    static char stack[ROOMY];
    enter(stack, ROOMY);
}

static void carved(void)
{
    char stack[ROOMY];
    enter(stack, ROOMY);
}

/* The C library is not told, so nothing marks this stack as a coroutine's. */
APART void enter_by_hand(char *top)
{
    void *slots[BLOCKS];
    make_all(slots, BLOCKS);
    scrub();
    void (*body)(void) = roomy_body;
    __asm__ volatile("mov %%rsp, %%rbx; mov %0, %%rsp; call *%1; mov %%rbx, %%rsp"
                     : "+D"(top), "+S"(body)
                     :
                     : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "memory", "cc");
    check_all(slots, BLOCKS);
}

static void carved_by_hand(void)
{
    _Alignas(16) char stack[64 << 10];
    enter_by_hand(stack + sizeof stack);
}

/* The unwind tables of the switching frame lead past this stack's top, into its guard page. */
static void mapped_by_hand(void)
{
    enter_by_hand((char *)map(ROOMY, MAP_PRIVATE) + ROOMY);
}

static void tiny(void)
{
    char *area = fill(malloc(CANARY + TINY), CANARY, 0);
    enter(area + CANARY, TINY);
    verify(area, CANARY, 0);
}

static const struct row {
    const char *name;
    void (*run)(void);
    bool sits;
} rows[] = {
    {"heap", in_heap, false},
    {"heap_blocked", in_heap, true},
    {"mapping", in_mapping, false},
    {"data", in_data, false},
    {"carved", carved, false},
    {"carved_blocked", carved, true},
    {"by_hand", carved_by_hand, false},
    {"by_hand_blocked", carved_by_hand, true},
    {"by_hand_mapped", mapped_by_hand, false},
    {"tiny", tiny, false},
    {"tiny_blocked", tiny, true},
};

static void *run_row(void *row)
{
    ((const struct row *)row)->run();
    return NULL;
}

int main(int argc, char **argv)
{
    const struct row *row = CHOOSE(rows, argv);
    sits = row->sits;
    if (!sits) {
        row->run();
        return 0;
    }
    gather(2);
    pthread_t thread = start(run_row, (void *)row);
    churn_while_others_sit();
    join(thread);
}
