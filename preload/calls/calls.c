/* The exported functions of calls.def, and syscall(). This file includes no header that declares
 * them, since each is defined with six plain arguments whatever it takes. */
#include "preload/calls/call.h"
#include "preload/calls/fork.h"
#include "preload/start.h"

#include <sys/syscall.h>

#define LIBC(function, name, handler)                                                          \
    EXPORT long wrap_##function(long, long, long, long, long, long) __asm__(#function);        \
    long wrap_##function(long a, long b, long c, long d, long e, long f)                       \
    {                                                                                          \
        return handler(&(struct call){SYS_##name, {a, b, c, d, e, f}, NEXT_RECORD(function)}); \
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
