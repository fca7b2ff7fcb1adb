/* Stopping the program's threads. */
#pragma once

#include "scan/threads/thread.h"

#include <signal.h>

/* glibc keeps this signal for set*id. Through libc a program can neither block it, catch it nor
 * wait for it, and even glibc's own helper threads leave it open. */
#define STOP_SIGNAL 33

/* Set by the upper layer: puts its handler for STOP_SIGNAL in place, and tells whether it had been
 * displaced. glibc does that when it starts its first thread. */
extern bool (*stop_install_handler)(void);

/* Holds every thread but the caller. Returns NULL, or the reason why it could not; either way,
 * threads_resume() follows. The caller holds threads_lock and has all signals blocked, and
 * no other helper is at work. */
const char *threads_stop(void);
void threads_resume(void);

/* During a stop: takes a parked thread out of its call, which it makes again afterwards.
 * threads_await_recall() is false if one of them does not answer. */
void thread_recall(struct thread *thread);
bool threads_await_recall(void);

/* Any STOP_SIGNAL that was pending has been discarded. */
void threads_forget_signals(void);

/* For the handler. If the signal is a stop request, sits the stop out and returns true. */
bool stop_answer(const siginfo_t *info, const ucontext_t *context);

void thread_park_slow(struct thread *thread);
void thread_unpark_slow(struct thread *thread);

INLINE bool thread_change_state(struct thread *thread, uint32_t from, uint32_t to)
{
    return __atomic_compare_exchange_n(&thread->state, &from, to, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
}

INLINE bool thread_is_parked(const struct thread *thread)
{
    uint32_t state = load_relaxed(&thread->state);
    return state == THREAD_PARKED || state == THREAD_HELD;
}

/* The calling thread, which is not parked, promises to touch no pointer until it unparks. */
INLINE void thread_park(struct thread *thread, struct thread_position position)
{
    thread->position = position;
    if (unlikely(!thread_change_state(thread, THREAD_RUNNING, THREAD_PARKED)))
        thread_park_slow(thread);
}

/* Waits for a stop to end. Does nothing in a thread that is not parked. */
INLINE void thread_unpark(struct thread *thread)
{
    if (unlikely(!thread_change_state(thread, THREAD_PARKED, THREAD_RUNNING)))
        thread_unpark_slow(thread);
}
