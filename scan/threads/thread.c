#include "scan/threads/thread.h"

#include "heap/os/memory.h"
#include "heap/os/sys.h"

THREAD_LOCAL struct thread *thread_self;
struct thread *threads;
struct lock threads_lock;

static struct thread *spare_records;
static bool any_to_reap;

bool thread_is_alive(int tid)
{
    return sys(SYS_tgkill, sys(SYS_getpid), tid, 0) != -ESRCH;
}

struct thread *thread_add(int tid)
{
    struct thread *thread = spare_records;
    if (thread)
        spare_records = thread->next;
    else if (!(thread = memory_take(sizeof *thread)))
        return NULL;
    *thread =
        (struct thread){.tid = tid, .own_signal_stack = thread->own_signal_stack, .next = threads};
    threads = thread;
    return thread;
}

void thread_note_exit(void)
{
    store_relaxed(&thread_self->exiting, true);
    __atomic_store_n(&any_to_reap, true, __ATOMIC_SEQ_CST);
}

void threads_reap(bool thorough)
{
    if (!__atomic_exchange_n(&any_to_reap, false, __ATOMIC_SEQ_CST) && !thorough)
        return;
    for (struct thread **link = &threads, *thread; (thread = *link);) {
        if (load_acquire(&thread->state) != THREAD_GONE &&
            (!load_relaxed(&thread->exiting) || thread_is_alive(thread->tid))) {
            if (load_relaxed(&thread->exiting))
                store_relaxed(&any_to_reap, true);
            link = &thread->next;
            continue;
        }
        if (thread->heap)
            local_heap_vacate(thread->heap);
        *link = thread->next;
        thread->next = spare_records;
        spare_records = thread;
    }
}

void threads_forget_others(void)
{
    for (struct thread *thread = threads; thread; thread = thread->next)
        thread->state = thread == thread_self ? THREAD_RUNNING : THREAD_GONE;
    if (thread_self) {
        thread_self->tid = (int)sys(SYS_gettid);
        thread_self->signal_in_flight = false;
    }
}

const struct thread *thread_with_stack_in(struct range range)
{
    const struct thread *found = NULL;
    for (const struct thread *thread = threads; thread; thread = thread->next)
        if (range_has(range, thread->position.stack_pointer))
            found = thread;
    return found;
}
