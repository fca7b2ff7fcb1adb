#include "heap/os/descriptor.h"

#include "heap/os/message.h"
#include "heap/os/sys.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* The kernel's table is as long as the highest descriptor, and fork copies it. */
enum { HIGHEST_FD = 32768, MOST_KEPT = 12 };

static struct kept_fd *registry[MOST_KEPT];

static void enrol(struct kept_fd *kept)
{
    for (size_t at = 0; at < MOST_KEPT; at++) {
        struct kept_fd *found = NULL;
        if (__atomic_compare_exchange_n(&registry[at], &found, kept, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED) ||
            found == kept)
            return;
    }
    CHECK(false);
}

bool kept_fd_adopt(struct kept_fd *kept, long fd, bool guarded)
{
    kept_fd_close(kept);
    if (fd < 0)
        return false;
    struct rlimit limit = {.rlim_cur = 1024};
    sys(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    size_t lowest = size_max(size_minus(size_min(limit.rlim_cur, HIGHEST_FD), MOST_KEPT), 3);
    long high = sys(SYS_fcntl, fd, F_DUPFD_CLOEXEC, lowest);
    sys(SYS_close, fd);
    struct stat status = {0};
    if (high < 0 || sys(SYS_fstat, high, &status) < 0)
        return false;
    *kept = (struct kept_fd){(int)high, guarded, status.st_dev, status.st_ino};
    enrol(kept);
    return true;
}

int kept_fd_get(const struct kept_fd *kept)
{
    struct stat status = {0};
    bool ours = kept->fd && sys(SYS_fstat, kept->fd, &status) == 0 &&
                status.st_dev == kept->device && status.st_ino == kept->inode;
    return ours ? kept->fd : -1;
}

void kept_fd_close(struct kept_fd *kept)
{
    if (kept_fd_get(kept) >= 0)
        sys(SYS_close, kept->fd);
    kept->fd = 0;
}

int kept_fd_first_guarded(unsigned first, unsigned last)
{
    int lowest = -1;
    for (size_t at = 0; at < MOST_KEPT && load_acquire(&registry[at]); at++) {
        const struct kept_fd *kept = registry[at];
        if (kept->guarded && (unsigned)kept->fd >= first && (unsigned)kept->fd <= last &&
            kept_fd_get(kept) >= 0) {
            lowest = kept->fd;
            last = (unsigned)lowest;
        }
    }
    return lowest;
}

long descriptor_create(long number, long a, long b, long c)
{
    long result = sys(number, a, b, c);
    struct rlimit limit = {0};
    if (result != -EMFILE || sys(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit) < 0 ||
        sys(SYS_prlimit64, 0, RLIMIT_NOFILE, (&(struct rlimit){limit.rlim_max, limit.rlim_max})) <
            0)
        return result;
    result = sys(number, a, b, c);
    sys(SYS_prlimit64, 0, RLIMIT_NOFILE, &limit);
    return result;
}

long descriptor_pipe(int ends[2])
{
    return descriptor_create(SYS_pipe2, (long)ends, O_CLOEXEC | O_NONBLOCK, 0);
}
