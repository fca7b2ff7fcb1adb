/* Raw system calls. They leave errno alone, are no cancellation points, and cannot be hooked by
 * the program or by dustpan's own wrappers. A failure is returned as -errno. */
#pragma once

#include "heap/os/base.h"

#include <errno.h>
#include <sys/syscall.h>

/* Makes the call whatever filters there are: for calls that the program itself asked for. */
INLINE long sys_unchecked(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "0"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return result;
}

/* Fails with EPERM, without reaching the kernel, where a seccomp filter might punish the call. */
long sys_checked(long number, long a, long b, long c, long d, long e, long f);

/* sys(SYS_name, up to six arguments) */
#define sys(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYS_PADDED(number, a, b, c, d, e, f, ...) \
    sys_checked(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* Writes all of the bytes, and returns 0 or -errno. A closed pipe or a file size limit raises no
 * signal in the program. */
long sys_write_all(int fd, const void *bytes, size_t count);

/* Blocks every signal in this thread and returns the mask to restore. */
uint64_t sys_block_signals(void);
void sys_restore_signals(uint64_t mask);

/* Whether the 8 bytes at an address can be read. */
bool sys_can_read(const void *address);

INLINE uint64_t sys_signal_bit(int signal)
{
    return (uint64_t)1 << (signal - 1);
}
