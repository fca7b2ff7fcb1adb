#include "scan/threads/helper.h"

#include "heap/os/clock.h"
#include "heap/os/memory.h"
#include "heap/os/sandbox.h"
#include "scan/threads/thread.h"

#include <sched.h>
#include <string.h>

#define THREAD_FLAGS                                                                          \
    ((long)CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM | \
     CLONE_SETTLS | CLONE_PARENT_SETTID)
#define STACK_BYTES (256 * KIB)
/* Of glibc's thread control block: its own address, the stack canary and the pointer guard. */
#define CONTROL_BLOCK_BYTES 64

struct helper {
    int tid; /* 0 once it is known to be gone */
    bool working;
    void (*work)(void *);
    void *argument;
    char *stack;
    char *control_block;
};

static struct helper helpers[MOST_HELPERS];

static void run(struct helper *helper)
{
    helper->work(helper->argument);
    store_release(&helper->working, false);
    sys_unchecked(SYS_exit, 0, 0, 0, 0, 0, 0);
}

/* The creator's TLS may be unmapped while the helper runs, so it gets a blank one. */
static bool prepare_storage(struct helper *helper)
{
    char *own = __builtin_thread_pointer();
    size_t tls_bytes = align_up((size_t)(own - (char *)&thread_self) + 16 * KIB, PAGE_BYTES);
    if (!helper->stack && !(helper->stack = memory_take(STACK_BYTES + tls_bytes + PAGE_BYTES)))
        return false;
    helper->control_block = helper->stack + STACK_BYTES + tls_bytes;
    memcpy(helper->control_block, own, CONTROL_BLOCK_BYTES);
    *(char **)helper->control_block = helper->control_block;
    return true;
}

static long clone_thread(struct helper *helper)
{
    register char *tls __asm__("r8") = helper->control_block;
    register void (*entry)(struct helper *) __asm__("r9") = run;
    long result;
    __asm__ volatile("syscall\n"
                     "test %%eax, %%eax\n"
                     "jnz 1f\n"
                     "xor %%ebp, %%ebp\n"
                     "mov %%rbx, %%rdi\n"
                     "call *%%r9\n"
                     "1:"
                     : "=a"(result)
                     : "0"((long)SYS_clone), "D"(THREAD_FLAGS), "S"(helper->stack + STACK_BYTES),
                       "d"(&helper->tid), "r"(tls), "r"(entry), "b"(helper)
                     : "rcx", "r11", "memory");
    return result;
}

bool helper_start(size_t index, void (*work)(void *), void *argument)
{
    struct helper *helper = &helpers[index];
    helper_await_exit(index);
    if (!sandbox_permits(SYS_clone, (long[6]){THREAD_FLAGS}) || !prepare_storage(helper))
        return false;
    helper->work = work;
    helper->argument = argument;
    helper->working = true;
    if (clone_thread(helper) > 0)
        return true;
    helper->working = false;
    helper->tid = 0;
    return false;
}

void helper_await_exit(size_t index)
{
    struct helper *helper = &helpers[index];
    if (!helper->tid || helper->control_block == __builtin_thread_pointer())
        return;
    /* The deadline is for a number that a new thread of the program has taken over. */
    uint64_t deadline = clock_now() + 100 * MILLISECOND;
    uint32_t never_woken = 0;
    while (load_acquire(&helper->working) ||
           (thread_is_alive(helper->tid) && clock_now() < deadline))
        futex_wait(&never_woken, 0, 10 * MICROSECOND);
    helper->tid = 0;
}

void helpers_await_exit(void)
{
    for (size_t index = 0; index < MOST_HELPERS; index++)
        helper_await_exit(index);
}

void helpers_forget(void)
{
    for (size_t index = 0; index < MOST_HELPERS; index++) {
        helpers[index].tid = 0;
        helpers[index].working = false;
    }
}
