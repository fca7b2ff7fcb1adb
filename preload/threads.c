#include "preload/threads.h"

#include "heap/os/sys.h"
#include "preload/export.h"
#include "preload/options/options.h"
#include "preload/signals/stacks.h"
#include "preload/signals/stop_signal.h"
#include "preload/start.h"
#include "scan/gc.h"
#include "scan/threads/stop.h"

#include <pthread.h>

static pthread_key_t exit_key;

/* Later destructors may allocate again. The record and any new heap go once the thread is gone. */
static void on_thread_exit(void *unused)
{
    (void)unused;
    struct local_heap *heap = thread_self->heap;
    local_heap = &local_heap_none;
    thread_self->heap = NULL;
    if (heap)
        local_heap_vacate(heap);
    thread_note_exit();
}

/* This early, the key is one of those that need no allocation to be set. */
void threads_start(void)
{
    pthread_key_create(&exit_key, on_thread_exit);
}

/* A handler of the program's must not run while the lock is held, but a stop must be answered. */
static struct thread *add_record(bool for_self)
{
    uint64_t mask = sys_block_signals();
    sys_restore_signals(~sys_signal_bit(STOP_SIGNAL));
    lock_acquire(&threads_lock);
    threads_reap(false);
    struct thread *thread = for_self ? thread_self : NULL;
    if (!thread)
        thread = thread_add(for_self ? (int)sys(SYS_gettid) : 0);
    if (for_self)
        thread_self = thread;
    lock_release(&threads_lock);
    sys_restore_signals(mask);
    return thread;
}

struct thread *threads_attach(void)
{
    process_start();
    return thread_self ? thread_self : add_record(true);
}

struct local_heap *threads_attach_heap(void)
{
    struct thread *thread = threads_attach();
    struct local_heap *heap = thread ? local_heap_acquire(options.mode != MODE_RUN) : NULL;
    if (!heap)
        return NULL;
    local_heap = thread->heap = heap;
    pthread_setspecific(exit_key, thread);
    return heap;
}

static NOINLINE void take_record(struct thread *thread)
{
    struct thread *adopted = thread_self;
    thread_self = thread;
    store_release(&thread->tid, (int)sys(SYS_gettid));
    /* A signal handler or a stop got to this thread first. */
    if (adopted) {
        thread->heap = adopted->heap;
        adopted->heap = NULL;
        thread_change_state(adopted, THREAD_RUNNING, THREAD_GONE);
    }
    pthread_setspecific(exit_key, thread);
    signal_stack_provide();
}

static void *begin_thread(void *record)
{
    struct thread *thread = record;
    if (thread->plain_stack)
        thread->plain_stack = (uintptr_t)__builtin_frame_address(0);
    take_record(thread);
    void *argument = (void *)thread->start_argument;
    keep_in_register(argument);
    thread->start_argument = 0;
    return thread->start_routine(argument);
}

/* Otherwise the stack may share its mapping with other memory. */
static bool gets_guarded_stack(const pthread_attr_t *attributes)
{
    void *lowest = NULL;
    size_t bytes = 0;
    size_t guard_bytes = 1;
    if (attributes) {
        pthread_attr_getstack(attributes, &lowest, &bytes);
        pthread_attr_getguardsize(attributes, &guard_bytes);
    }
    return guard_bytes && (!lowest || (uintptr_t)lowest + bytes == 0);
}

/* Reached from trampolines.S, and returns the function to go on to. A coroutine's stack that lies
 * in the frame of a caller has live frames right below it. */
__attribute__((used)) void *before_makecontext(const ucontext_t *context);
void *before_makecontext(const ucontext_t *context)
{
    struct range callers = {(uintptr_t)__builtin_frame_address(0),
                            thread_self ? thread_self->plain_stack : 0};
    if (range_has(callers, (uintptr_t)context->uc_stack.ss_sp))
        thread_self->plain_stack = 0;
    return next_address(NEXT_RECORD(makecontext));
}

EXPORT int pthread_create(pthread_t *handle, const pthread_attr_t *attributes,
                          void *(*routine)(void *), void *argument)
{
    struct thread *thread = threads_attach() ? add_record(false) : NULL;
    if (!thread)
        return EAGAIN;
    thread->plain_stack = gets_guarded_stack(attributes);
    thread->start_routine = routine;
    thread->start_argument = (uintptr_t)argument;
    int error = NEXT(pthread_create)(handle, attributes, begin_thread, thread);
    if (error == EAGAIN && gc_yield_mappings())
        error = NEXT(pthread_create)(handle, attributes, begin_thread, thread);
    if (error)
        store_release(&thread->state, THREAD_GONE);
    stop_signal_install();
    return error;
}
