#include "preload/signals/stacks.h"

#include "heap/os/memory.h"
#include "heap/os/sys.h"
#include "preload/calls/call.h"
#include "preload/threads.h"

#include <signal.h>

/* Handlers of the program's that ask for the alternate stack land on it too. */
#define STACK_BYTES (128 * KIB)

static bool is_ours(const stack_t *stack)
{
    return thread_self && stack->ss_sp &&
           (uintptr_t)stack->ss_sp == thread_self->own_signal_stack.start;
}

static void install(struct thread *thread)
{
    stack_t current = {0};
    if (sys(SYS_sigaltstack, NULL, &current) < 0 || !(current.ss_flags & SS_DISABLE))
        return;
    if (!thread->own_signal_stack.start) {
        uintptr_t start = (uintptr_t)memory_take(STACK_BYTES);
        thread->own_signal_stack = (struct range){start, start ? start + STACK_BYTES : 0};
    }
    stack_t ours = {.ss_sp = (void *)thread->own_signal_stack.start, .ss_size = STACK_BYTES};
    if (ours.ss_sp)
        sys(SYS_sigaltstack, &ours, NULL);
}

void signal_stack_provide(void)
{
    struct thread *thread = thread_self ? thread_self : threads_attach();
    if (!thread || thread->uses_own_signal_stack || vfork_depth)
        return;
    thread->uses_own_signal_stack = true;
    install(thread);
}

long call_sigaltstack(const struct call *call)
{
    stack_t *old = (stack_t *)call->args[1];
    if ((int)call_through(call) != 0)
        return -1;
    if (old && is_ours(old))
        *old = (stack_t){.ss_flags = SS_DISABLE};
    stack_t current = {0};
    struct thread *thread = call->args[0] && !vfork_depth ? threads_attach() : NULL;
    if (thread && sys(SYS_sigaltstack, NULL, &current) == 0) {
        thread->program_signal_stack = (uintptr_t)current.ss_sp;
        if (thread->uses_own_signal_stack)
            install(thread);
    }
    return 0;
}
