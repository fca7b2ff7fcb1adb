#include "preload/calls/fork.h"

#include "preload/api/sampler.h"
#include "preload/calls/call.h"
#include "preload/hooks.h"
#include "preload/signals/ticker.h"
#include "preload/start.h"
#include "preload/threads.h"
#include "scan/gc.h"

#include <errno.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>

/* glibc's lock on its list of streams. */
void _IO_list_lock(void);
void _IO_list_unlock(void);
void _IO_list_resetlock(void);

static THREAD_LOCAL struct fork_locks locks;
static THREAD_LOCAL bool streams_locked;

static void before_fork(void)
{
    threads_attach();
    hooks_before_fork();
    locks = gc_before_fork();
}

static void after_fork(bool in_child)
{
    int error = errno;
    gc_after_fork(locks, in_child);
    if (in_child) {
        sampler_after_fork();
        ticker_after_fork();
    } else {
        ticker_watch();
    }
    hooks_after_fork(in_child);
    errno = error;
}

/* fork takes the streams' lock after all handlers. Its holder may be waiting for a stream whose
 * user is waiting for the heap, so it has to be taken before the heap. */
static void prepare(void)
{
    streams_locked = !__libc_single_threaded;
    if (streams_locked)
        _IO_list_lock();
    before_fork();
}

static void resume_parent(void)
{
    after_fork(false);
    if (streams_locked)
        _IO_list_unlock();
}

static void resume_child(void)
{
    after_fork(true);
    if (streams_locked)
        _IO_list_resetlock();
}

typedef void fork_handler(void);
EXPORT int __register_atfork(fork_handler *before, fork_handler *parent, fork_handler *child,
                             void *module);

void fork_register_handlers(void)
{
    static bool registered;
    if (!__atomic_exchange_n(&registered, true, __ATOMIC_RELAXED))
        NEXT(__register_atfork)(prepare, resume_parent, resume_child, NULL);
}

/* Other libraries' constructors run before ours. */
int __register_atfork(fork_handler *before, fork_handler *parent, fork_handler *child, void *module)
{
    fork_register_handlers();
    return NEXT(__register_atfork)(before, parent, child, module);
}

long call_fork(const struct call *call)
{
    before_fork();
    int pid = (int)call_through(call);
    after_fork(pid == 0);
    return pid;
}

/* A process that shares our memory cannot be stopped, unless its parent waits for it. */
static void check_sharing(unsigned long flags)
{
    if (!(flags & CLONE_VM) || (flags & CLONE_VFORK))
        return;
    if (!(flags & CLONE_THREAD))
        gc_decline("the program shares its memory with a task that cannot be stopped");
    else if (!(flags & CLONE_SETTLS) && threads_attach())
        store_relaxed(&thread_self->lends_tls, true);
}

bool fork_inspect_clone(long number, long first, long second)
{
    /* Of struct clone_args. Programs also probe for the call with nothing to point at. */
    enum { FLAGS, STACK = 5, LEAST_BYTES = 64 };
    const uint64_t *arguments = (const uint64_t *)first;
    if (number == SYS_clone3 && (!arguments || second < LEAST_BYTES))
        return false;
    unsigned long flags = number == SYS_clone3 ? arguments[FLAGS] : (unsigned long)first;
    check_sharing(flags);
    return !(flags & CLONE_VM) && !(number == SYS_clone3 ? arguments[STACK] : (uint64_t)second);
}

struct clone_start {
    int (*function)(void *);
    void *argument;
};

static int begin_clone(void *pointer)
{
    const struct clone_start *start = pointer;
    after_fork(true);
    return process_finish(start->function(start->argument), 0);
}

EXPORT int clone(int (*function)(void *), void *stack, int flags, void *argument, ...)
{
    va_list more;
    va_start(more, argument);
    pid_t *parent_tid = va_arg(more, pid_t *);
    void *tls = va_arg(more, void *);
    pid_t *child_tid = va_arg(more, pid_t *);
    va_end(more);
    __typeof__(clone) *next = NEXT(clone);
    if (!(flags & (CLONE_VM | CLONE_SETTLS)) && function) {
        before_fork();
        int pid = next(begin_clone, stack, flags, &(struct clone_start){function, argument},
                       parent_tid, tls, child_tid);
        after_fork(false);
        return pid;
    }
    check_sharing((unsigned)flags);
    int borrows_tls = (flags & CLONE_VFORK) != 0;
    vfork_depth += borrows_tls;
    int pid = next(function, stack, flags, argument, parent_tid, tls, child_tid);
    vfork_depth -= borrows_tls;
    return pid;
}
