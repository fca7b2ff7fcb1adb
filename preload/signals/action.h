/* A signal's disposition, in the kernel's own form. */
#pragma once

#include "heap/os/sys.h"

#include <signal.h>

typedef void signal_handler(int signal, siginfo_t *info, void *context);

struct kernel_action {
    signal_handler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

INLINE bool action_exchange(int signal, const struct kernel_action *new, struct kernel_action *old)
{
    return sys(SYS_rt_sigaction, signal, new, old, sizeof(uint64_t)) == 0;
}

INLINE bool handler_is_function(signal_handler *handler)
{
    return (uintptr_t)handler > (uintptr_t)SIG_HOLD && (uintptr_t)handler != (uintptr_t)SIG_ERR;
}

/* With all signals blocked, on the alternate stack if there is one, restarting system calls. */
struct kernel_action action_for(signal_handler *handler);
