#include "heap/os/sys.h"

#include "heap/os/sandbox.h"

#include <signal.h>
#include <time.h>

long sys_checked(long number, long a, long b, long c, long d, long e, long f)
{
    if (unlikely(load_relaxed(&sandbox_active)) &&
        !sandbox_permits(number, (long[]){a, b, c, d, e, f}))
        return -EPERM;
    return sys_unchecked(number, a, b, c, d, e, f);
}

uint64_t sys_block_signals(void)
{
    uint64_t all = UINT64_MAX;
    uint64_t before = 0;
    sys(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    return before;
}

void sys_restore_signals(uint64_t mask)
{
    sys(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

/* The kernel reads the mask before it rejects the operation. */
bool sys_can_read(const void *address)
{
    return address && sys(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) == -EINVAL;
}

static void discard_signal(int signal, uint64_t pending_before)
{
    uint64_t wanted = sys_signal_bit(signal);
    if (!(pending_before & wanted))
        sys(SYS_rt_sigtimedwait, &wanted, NULL, &(struct timespec){0}, sizeof wanted);
}

long sys_write_all(int fd, const void *bytes, size_t count)
{
    uint64_t mask = sys_block_signals();
    uint64_t pending = 0;
    sys(SYS_rt_sigpending, &pending, sizeof pending);
    long result = 0;
    for (size_t done = 0; done < count && result >= 0;) {
        result = sys(SYS_write, fd, (const char *)bytes + done, count - done);
        if (result > 0)
            done += (size_t)result;
        else if (result == 0)
            result = -EIO;
    }
    if (result == -EPIPE)
        discard_signal(SIGPIPE, pending);
    if (result == -EFBIG)
        discard_signal(SIGXFSZ, pending);
    sys_restore_signals(mask);
    return result < 0 ? result : 0;
}
