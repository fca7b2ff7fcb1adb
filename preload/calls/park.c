#include "preload/calls/park.h"

#include "heap/os/clock.h"
#include "preload/signals/restart.h"
#include "scan/threads/stop.h"

#include <linux/futex.h>
#include <sys/socket.h>
#include <unwind.h>

static_assert(offsetof(struct call, args) == offsetof(struct system_call, args),
              "one begins as the other");

THREAD_LOCAL int vfork_depth __attribute__((used));

static long as_libc_result(long result)
{
    if ((unsigned long)result < (unsigned long)-PAGE_BYTES)
        return result;
    errno = (int)-result;
    return -1;
}

long call_raw(const struct call *call)
{
    const long *args = call->args;
    return sys_unchecked(call->number, args[0], args[1], args[2], args[3], args[4], args[5]);
}

long call_through(const struct call *call)
{
    const long *args = call->args;
    if (!call->next)
        return as_libc_result(call_raw(call));
    long (*function)(long, long, long, long, long, long) = next_address(call->next);
    return function ? function(args[0], args[1], args[2], args[3], args[4], args[5])
                    : as_libc_result(-ENOSYS);
}

/* Cancellation unwinds through park_around(), and calls this on the way. */
__attribute__((used)) _Unwind_Reason_Code park_personality(void);
_Unwind_Reason_Code park_personality(void)
{
    if (thread_self)
        thread_unpark(thread_self);
    return _URC_CONTINUE_UNWIND;
}

OPAQUE long park_around(call_handler *work, const struct call *call, uint64_t began)
{
    __asm__(".cfi_personality 0x1b, park_personality");
    /* Puts the callee-saved registers in this frame. */
    __builtin_unwind_init();
    struct thread *thread = thread_self;
    if (unlikely(!thread || vfork_depth || thread->lends_tls || thread_is_parked(thread)))
        return work(call);
    uintptr_t stack_pointer;
    __asm__ volatile("mov %%rsp, %0" : "=r"(stack_pointer));
    thread_park(thread, (struct thread_position){stack_pointer, NULL, began,
                                                 (const struct system_call *)call});
    long result = work(call);
    thread_unpark(thread);
    thread->position.parked_at = 0;
    return result;
}

struct interlude park_suspend(void)
{
    struct thread *thread = thread_self;
    if (!thread || vfork_depth || !thread_is_parked(thread))
        return (struct interlude){0};
    struct interlude interlude = {thread->position, true};
    thread_unpark(thread);
    thread->position.parked_at = 0;
    return interlude;
}

void park_resume(struct interlude interlude)
{
    if (interlude.was_parked)
        thread_park(thread_self, interlude.position);
}

static long block(const struct call *call, uint64_t began)
{
    if (!call->next)
        return as_libc_result(restart_make_call(call, began));
    /* Another library's wrapper may do anything, so its thread is stopped like a running one. */
    next_address(call->next);
    return call->next->in_libc ? park_around(call_through, call, began) : call_through(call);
}

long call_blocking(const struct call *call)
{
    return block(call, 0);
}

long call_timed(const struct call *call)
{
    return block(call, clock_stamp());
}

/* These have the size of the buffer among the kernel's arguments. */
_Noreturn void __chk_fail(void);
EXPORT ssize_t __recvfrom_chk(int fd, void *buffer, size_t count, size_t room, int flags,
                              struct sockaddr *address, socklen_t *length);
ssize_t __recvfrom_chk(int fd, void *buffer, size_t count, size_t room, int flags,
                       struct sockaddr *address, socklen_t *length)
{
    if (count > room)
        __chk_fail();
    return call_receive(
        &(struct call){SYS_recvfrom,
                       {fd, (long)buffer, (long)count, flags, (long)address, (long)length},
                       NEXT_RECORD(recvfrom)});
}

EXPORT ssize_t __recv_chk(int fd, void *buffer, size_t count, size_t room, int flags);
ssize_t __recv_chk(int fd, void *buffer, size_t count, size_t room, int flags)
{
    return __recvfrom_chk(fd, buffer, count, room, flags, NULL, NULL);
}
