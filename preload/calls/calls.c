/* The exported functions of calls.def, and syscall(). This file includes no header that declares
 * them, since each is defined with six plain arguments whatever it takes. */
#include "preload/calls/call.h"
#include "preload/calls/fork.h"
#include "preload/signals/ticker.h"
#include "preload/start.h"
#include "scan/gc.h"

#include <sys/single_threaded.h>
#include <sys/syscall.h>

/* A system call spoils the prediction of returns, so each frame of ours around a small transfer
 * costs a twentieth of it. Where nothing is to be noted and no signal of ours is in sight, these
 * leave none. One that comes all the same is dealt with as for any call that is not wrapped. */
INLINE bool goes_direct(long number)
{
    return (number == SYS_read || number == SYS_write || number == SYS_readv ||
            number == SYS_writev) &&
           __libc_single_threaded && !load_relaxed(&process_has_sockets) && !ticker_is_armed() &&
           !gc_is_concurrent();
}

typedef long libc_function(long a, long b, long c, long d, long e, long f);

#define LIBC(function, name, handler)                                                   \
    EXPORT long wrap_##function(long, long, long, long, long, long) __asm__(#function); \
    long wrap_##function(long a, long b, long c, long d, long e, long f)                \
    {                                                                                   \
        struct next *next = NEXT_RECORD(function);                                      \
        if (goes_direct(SYS_##name) && next->address && next->in_libc)                  \
            return ((libc_function *)next->address)(a, b, c, d, e, f);                  \
        return handler(&(struct call){SYS_##name, {a, b, c, d, e, f}, next});           \
    }
#define SYSCALL(name, handler) LIBC(name, name, handler)
#define KERNEL(name, handler)
#include "preload/calls/calls.def"
#undef LIBC
#undef SYSCALL
#undef KERNEL

#define LIBC(function, name, handler)
#define SYSCALL(name, handler) [SYS_##name] = (handler),
#define KERNEL SYSCALL
static call_handler *const handlers[] = {
#include "preload/calls/calls.def"
};

typedef long syscall_function(long number, long a, long b, long c, long d, long e, long f);

static NOINLINE long handle_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    call_handler *handler =
        number == SYS_clone || number == SYS_clone3 ? call_fork : handlers[number];
    return handler(&(struct call){number, {a, b, c, d, e, f}, NULL});
}

EXPORT syscall_function wrap_syscall __asm__("syscall");
long wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    bool clones = number == SYS_clone || number == SYS_clone3;
    if (clones ? fork_inspect_clone(number, a, b)
               : (size_t)number < COUNT_OF(handlers) && handlers[number])
        return handle_syscall(number, a, b, c, d, e, f);
    if (number == SYS_exit_group)
        a = process_finish((int)a, 0);
    /* A tail call, as a child that shares this stack or has another needs. */
    return ((syscall_function *)next_address(NEXT_RECORD(syscall)))(number, a, b, c, d, e, f);
}
