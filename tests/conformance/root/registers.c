/* The only pointers are in the registers or the red zone of a thread that is spinning, is blocked
 * in a system call, or was interrupted by a handler that now blocks. */
#include "tests/support/case.h"

#include <linux/futex.h>

enum { STARTING, HOLDING, DONE };

/* A holder loads pointers from the slots, waits, and stores them back. The slots are empty while
 * it waits. */
static struct {
    volatile int state;
    void *slots[256];
} shared;

#define SLOT(n) "8+8*(" n ")(%%rdi)"
#define SPIN "movl $1, (%%rdi)\n1: pause; cmpl $2, (%%rdi); jne 1b\n"
/* futex(&state, FUTEX_WAIT, HOLDING, NULL) */
#define SLEEP                                                                                   \
    "movl $1, (%%rdi)\n1: mov $202, %%eax; xor %%esi, %%esi; mov $1, %%edx; xor %%r10, %%r10\n" \
    "syscall; cmpl $2, (%%rdi); jne 1b\n"
#define EACH(names, step) ".set i, 0\n.irp r," names "\n" step "\n.set i, i+1\n.endr\n"
#define HOLD(names, load, wait, store)                                                            \
    __asm__ volatile(EACH(names, load) wait EACH(names, store)                                    \
                     :                                                                            \
                     : "D"(&shared)                                                               \
                     : "rax", "rbx", "rcx", "rdx", "rsi", "rbp", "r8", "r9", "r10", "r11", "r12", \
                       "r13", "r14", "r15", "memory", "cc")
#define MOVE(names, move, reg, words, wait)                       \
    HOLD(names, move " " SLOT(words "*i") ", %%" reg "\\r", wait, \
         move " %%" reg "\\r, " SLOT(words "*i"))

#define CALLEE_SAVED "rbx,rbp,r12,r13,r14,r15"
#define EIGHT "0,1,2,3,4,5,6,7"
#define SIXTEEN EIGHT ",8,9,10,11,12,13,14,15"
#define THIRTY_TWO SIXTEEN ",16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"

static void general(void)
{
    MOVE(CALLEE_SAVED ",rax,rcx,rdx,rsi,r8,r9,r10,r11", "mov", "", "1", SPIN);
}

static void general_asleep(void)
{
    MOVE(CALLEE_SAVED ",r8,r9", "mov", "", "1", SLEEP);
}

/* Calls the C library with the stack aligned and the red zone stepped over. */
static void general_in_libc(void)
{
    MOVE(CALLEE_SAVED, "mov", "", "1",
         "movl $1, (%%rdi); mov %%rsp, %%rax; sub $128, %%rsp; and $-16, %%rsp; push %%rax\n"
         "push %%rdi\n1: mov $50000, %%edi; call usleep@PLT\n"
         "mov (%%rsp), %%rdi; cmpl $2, (%%rdi); jne 1b; mov 8(%%rsp), %%rsp\n");
}

static void red_zone(void)
{
    HOLD(SIXTEEN, "mov " SLOT("i") ", %%rax; mov %%rax, -128+8*i(%%rsp); xor %%eax, %%eax", SPIN,
         "mov -128+8*i(%%rsp), %%rax; mov %%rax, " SLOT("i"));
}

static void mmx(void)
{
    MOVE(EIGHT, "movq", "mm", "1", SPIN);
    __asm__ volatile("emms");
}

static void xmm(void)
{
    MOVE(SIXTEEN, "movdqu", "xmm", "2", SPIN);
}

static void xmm_asleep(void)
{
    MOVE(SIXTEEN, "movdqu", "xmm", "2", SLEEP);
}

static void ymm(void)
{
    MOVE(SIXTEEN, "vmovdqu", "ymm", "4", SPIN);
}

static void zmm(void)
{
    MOVE(THIRTY_TWO, "vmovdqu64", "zmm", "8", SPIN);
}

static void opmask(void)
{
    MOVE(EIGHT, "kmovq", "k", "1", SPIN);
}

enum needs { NOTHING, AVX, AVX512 };

static const struct holder {
    const char *name;
    void (*hold)(void);
    int count;
    enum needs needs;
    bool interrupted;
} holders[] = {
    {"general", general, 14, NOTHING, false},
    {"general_asleep", general_asleep, 8, NOTHING, false},
    {"general_in_libc", general_in_libc, 6, NOTHING, false},
    {"general_interrupted", general, 14, NOTHING, true},
    {"red_zone", red_zone, 16, NOTHING, false},
    {"red_zone_interrupted", red_zone, 16, NOTHING, true},
    {"mmx", mmx, 8, NOTHING, false},
    {"xmm", xmm, 32, NOTHING, false},
    {"xmm_asleep", xmm_asleep, 32, NOTHING, false},
    {"ymm", ymm, 64, AVX, false},
    {"ymm_interrupted", ymm, 64, AVX, true},
    {"zmm", zmm, 256, AVX512, false},
    {"opmask", opmask, 8, AVX512, false},
};

static void *run_holder(void *holder)
{
    ((const struct holder *)holder)->hold();
    return NULL;
}

static void linger(int signo)
{
    while (shared.state != DONE)
        usleep(20000);
}

int main(int argc, char **argv)
{
    const struct holder *holder = CHOOSE(holders, argv);
    if ((holder->needs == AVX && !__builtin_cpu_supports("avx")) ||
        (holder->needs == AVX512 && !__builtin_cpu_supports("avx512bw")))
        skip("wider vector registers");
    on_signal(SIGUSR1, linger, 0);
    make_all(shared.slots, holder->count);
    scrub();
    pthread_t thread = start(run_holder, (void *)holder);
    while (shared.state != HOLDING)
        nap(1);
    explicit_bzero(shared.slots, sizeof shared.slots);
    if (holder->interrupted)
        pthread_kill(thread, SIGUSR1);
    churn();
    shared.state = DONE;
    syscall(SYS_futex, &shared.state, FUTEX_WAKE, 1);
    join(thread);
    check_all(shared.slots, holder->count);
}
