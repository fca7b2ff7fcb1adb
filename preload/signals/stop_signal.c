#include "preload/signals/stop_signal.h"

#include "heap/heap.h"
#include "heap/os/clock.h"
#include "heap/os/image.h"
#include "preload/calls/park.h"
#include "preload/hooks.h"
#include "preload/signals/action.h"
#include "preload/signals/handlers.h"
#include "preload/signals/restart.h"
#include "preload/signals/ticker.h"
#include "preload/start.h"
#include "preload/threads.h"
#include "scan/gc.h"
#include "scan/threads/stop.h"

#define REQUEST_PATIENCE SECOND

static signal_handler *glibc_handler;

/* The thread may be in the middle of a fast path, or hold a lock while it is in libc or in a
 * handler of the program's. */
static bool is_outside_allocator(const ucontext_t *context, bool parked)
{
    uint64_t deadline = clock_now() + MILLISECOND;
    if ((!parked && range_has(image_range(), (uintptr_t)context->uc_mcontext.gregs[REG_RIP])) ||
        !lock_acquire_by(&threads_lock, deadline))
        return false;
    bool unlocked = heap_lock_all(deadline);
    if (unlocked)
        heap_unlock_all();
    lock_release(&threads_lock);
    return unlocked;
}

/* Where it is not safe, whoever asked will ask again. */
static void serve(const siginfo_t *info, const ucontext_t *context)
{
    int error = errno;
    struct interlude interlude = park_suspend();
    bool safe = is_outside_allocator(context, interlude.was_parked);
    if (info->si_code == SI_TIMER) {
        ticker_expired(safe && thread_self);
    } else if (safe && process_is_self() && threads_attach()) {
        if (hooks_request_kind(info) == REQUEST_COLLECT)
            gc_collect("request", clock_now() + REQUEST_PATIENCE);
        hooks_request(info);
    }
    park_resume(interlude);
    errno = error;
}

static void on_stop_signal(int signal, siginfo_t *info, void *context)
{
    if (info->si_code == SI_TKILL) {
        if (glibc_handler)
            glibc_handler(signal, info, context);
        return;
    }
    struct signal_history before = signal_history;
    signal_history.own_signals++;
    uint64_t began = thread_self ? thread_self->position.parked_at : 0;
    if (!stop_answer(info, context) && (info->si_code == SI_TIMER || hooks_request_kind(info)))
        serve(info, context);
    restart_interrupted(context, before, began);
}

bool stop_signal_install(void)
{
    struct kernel_action current = {0};
    if (!action_exchange(STOP_SIGNAL, NULL, &current) || current.handler == on_stop_signal)
        return false;
    struct kernel_action ours = action_for(on_stop_signal);
    if (handler_is_function(current.handler))
        glibc_handler = current.handler;
    action_exchange(STOP_SIGNAL, &ours, &current);
    /* glibc may have put its own in just now. */
    if (handler_is_function(current.handler) && current.handler != on_stop_signal)
        glibc_handler = current.handler;
    return true;
}

static bool prepare_for_stop(void)
{
    handlers_adopt_all();
    return stop_signal_install();
}

void stop_signal_start(void)
{
    stop_install_handler = prepare_for_stop;
}

void stop_signal_ignore(void)
{
    ticker_cancel();
    action_exchange(STOP_SIGNAL, &(struct kernel_action){.handler = (void *)SIG_IGN}, NULL);
}

void stop_signal_heed_again(void)
{
    stop_signal_install();
    threads_forget_signals();
}

/* libc's own functions leave the signal out of a mask in the same way. */
long call_raw_sigprocmask(const struct call *call)
{
    long result = call_through(call);
    uint64_t stop = sys_signal_bit(STOP_SIGNAL);
    if (result == 0 && call->args[1] && (int)call->args[0] != SIG_UNBLOCK)
        sys(SYS_rt_sigprocmask, SIG_UNBLOCK, &stop, NULL, sizeof stop);
    return result;
}
