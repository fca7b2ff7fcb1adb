#include "preload/signals/handlers.h"

#include "preload/calls/park.h"
#include "preload/leaks/postpone.h"
#include "preload/options/options.h"
#include "preload/signals/action.h"
#include "preload/signals/restart.h"
#include "preload/start.h"
#include "scan/copy/quarantine.h"

enum { SIGNAL_LIMIT = 65, FIRST_GLIBC_SIGNAL = 32, LAST_GLIBC_SIGNAL = 33 };

/* Set before the trampoline is installed, and never cleared: a signal may be on its way. */
static signal_handler *program_handlers[SIGNAL_LIMIT];
static bool catching_fatal;

static void adopt(int signal);

static bool is_the_programs(int signal)
{
    return signal > 0 && signal < SIGNAL_LIMIT && signal != SIGKILL && signal != SIGSTOP &&
           (signal < FIRST_GLIBC_SIGNAL || signal > LAST_GLIBC_SIGNAL);
}

static bool is_caught_as_fatal(int signal)
{
    uint64_t harmless = sys_signal_bit(SIGCHLD) | sys_signal_bit(SIGCONT) |
                        sys_signal_bit(SIGTSTP) | sys_signal_bit(SIGTTIN) |
                        sys_signal_bit(SIGTTOU) | sys_signal_bit(SIGURG) | sys_signal_bit(SIGWINCH);
    return catching_fatal && !(harmless & sys_signal_bit(signal));
}

static void explain_fault(int signal, const siginfo_t *info)
{
    if (signal == SIGSEGV && options.copy_check)
        quarantine_explain((uintptr_t)info->si_addr);
}

/* On x86-64 the kernel passes the context whether or not the handler asked for it. */
static void run_program_handler(int signal, siginfo_t *info, void *context)
{
    struct interlude interlude = park_suspend();
    signal_history.program_handlers++;
    signal_handler *handler = load_acquire(&program_handlers[signal]);
    /* SA_RESETHAND may just have brought the default action back. */
    if (is_caught_as_fatal(signal))
        adopt(signal);
    explain_fault(signal, info);
    handler(signal, info, context);
    restart_note_program_handler(context);
    park_resume(interlude);
}

/* The signal is queued again as it came, and is fatal once this returns to where it struck. */
static void finish_and_die(int signal, siginfo_t *info, void *context)
{
    if (postpone_fatal_signal(info))
        return;
    park_suspend();
    explain_fault(signal, info);
    process_finish(0, signal);
    action_exchange(signal, &(struct kernel_action){0}, NULL);
    sigdelset(&((ucontext_t *)context)->uc_sigmask, signal);
    long pid = sys(SYS_getpid);
    if (sys(SYS_rt_tgsigqueueinfo, pid, sys(SYS_gettid), signal, info) < 0)
        raise(signal);
}

static void adopt(int signal)
{
    struct kernel_action action;
    if (!is_the_programs(signal) || !action_exchange(signal, NULL, &action) ||
        action.handler == run_program_handler || action.handler == finish_and_die)
        return;
    struct kernel_action expected = action;
    if (handler_is_function(action.handler)) {
        store_release(&program_handlers[signal], action.handler);
        action.handler = run_program_handler;
    } else if (!action.handler && is_caught_as_fatal(signal)) {
        action = action_for(finish_and_die);
    } else {
        return;
    }
    /* If another thread has changed it meanwhile, that change stands. */
    struct kernel_action found;
    if (action_exchange(signal, &action, &found) && found.handler != expected.handler)
        action_exchange(signal, &found, NULL);
}

void handlers_adopt_all(void)
{
    for (int signal = 1; signal < SIGNAL_LIMIT; signal++)
        adopt(signal);
}

void handlers_catch_fatal_signals(void)
{
    /* The kernel spares process 1 the default actions. */
    catching_fatal = sys(SYS_getpid) != 1;
    handlers_adopt_all();
}

/* ---- Every way of installing a handler: let it happen, then adopt it and disguise the old one. */

static signal_handler *program_handler_of(int signal)
{
    return is_the_programs(signal) ? load_acquire(&program_handlers[signal]) : NULL;
}

static signal_handler *disguise(signal_handler *installed, signal_handler *programs)
{
    return installed == run_program_handler ? programs
           : installed == finish_and_die    ? NULL
                                            : installed;
}

/* A vfork child has dispositions of its own, but not memory. */
static void adopt_change(int signal)
{
    if (!vfork_depth && process_is_self())
        adopt(signal);
}

EXPORT int sigaction(int signal, const struct sigaction *action, struct sigaction *old)
{
    signal_handler *before = program_handler_of(signal);
    int result = NEXT(sigaction)(signal, action, old);
    if (result == 0 && old && old->sa_sigaction == finish_and_die)
        *old = (struct sigaction){0};
    if (result == 0 && old)
        old->sa_sigaction = disguise(old->sa_sigaction, before);
    if (result == 0 && action)
        adopt_change(signal);
    return result;
}

EXPORT_ALIAS(__sigaction, sigaction);

long call_raw_sigaction(const struct call *call)
{
    int signal = (int)call->args[0];
    struct kernel_action *old = (struct kernel_action *)call->args[2];
    signal_handler *before = program_handler_of(signal);
    long result = call_through(call);
    if (result == 0 && old)
        old->handler = disguise(old->handler, before);
    if (result == 0 && call->args[1])
        adopt_change(signal);
    return result;
}

static signal_handler *install_by(struct next *next, int signal, signal_handler *handler)
{
    signal_handler *before = program_handler_of(signal);
    signal_handler *(*install)(int, signal_handler *) = next_address(next);
    signal_handler *old = install(signal, handler);
    adopt_change(signal);
    return disguise(old, before);
}

#define INSTALLER(name)                                                                     \
    EXPORT signal_handler *wrap_##name(int signal, signal_handler *handler) __asm__(#name); \
    signal_handler *wrap_##name(int signal, signal_handler *handler)                        \
    {                                                                                       \
        return install_by(NEXT_RECORD(name), signal, handler);                              \
    }

INSTALLER(signal)
INSTALLER(bsd_signal)
INSTALLER(ssignal)
INSTALLER(sysv_signal)
INSTALLER(__sysv_signal)
INSTALLER(sigset)
