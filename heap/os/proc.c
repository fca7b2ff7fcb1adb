#include "heap/os/proc.h"

#include "heap/os/descriptor.h"
#include "heap/os/sys.h"
#include "heap/os/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

static struct kept_fd kept_proc;

void proc_keep(void)
{
    if (kept_fd_get(&kept_proc) < 0)
        kept_fd_adopt(&kept_proc, sys(SYS_openat, AT_FDCWD, "/proc", O_PATH | O_CLOEXEC), true);
}

/* Makes a call that takes a directory and a path first. */
static long call_in_proc(long number, const char *path, long third)
{
    int directory = kept_fd_get(&kept_proc);
    if (directory >= 0)
        return descriptor_create(number, directory, (long)path, third);
    char absolute[96];
    struct text text = TEXT_IN(absolute);
    text_format(&text, "/proc/%s", path);
    return descriptor_create(number, AT_FDCWD, (long)absolute, third);
}

long proc_open(const char *path)
{
    return call_in_proc(SYS_openat, path, O_RDONLY | O_CLOEXEC);
}

long proc_link_count(const char *path)
{
    struct stat status = {0};
    long result = call_in_proc(SYS_newfstatat, path, (long)&status);
    return result < 0 ? result : (long)status.st_nlink;
}

long proc_each_line(long fd, void (*visit)(const char *line, void *context), void *context)
{
    if (fd < 0)
        return fd;
    char buffer[2 * PAGE_BYTES];
    size_t kept = 0;
    long got;
    while ((got = sys(SYS_read, fd, buffer + kept, sizeof buffer - kept)) > 0) {
        char *line = buffer;
        char *end = buffer + kept + got;
        for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line)));
             line = newline + 1) {
            *newline = '\0';
            visit(line, context);
        }
        kept = size_min((size_t)(end - line), PAGE_BYTES);
        memmove(buffer, line, kept);
    }
    sys(SYS_close, fd);
    return got;
}

long proc_each_number(const char *path, void (*visit)(int number, int directory, void *context),
                      void *context)
{
    long fd = proc_open(path);
    if (fd < 0)
        return fd;
    _Alignas(struct dirent64) char buffer[PAGE_BYTES];
    long got;
    while ((got = sys(SYS_getdents64, fd, buffer, sizeof buffer)) > 0)
        for (long at = 0; at < got; at += ((struct dirent64 *)(buffer + at))->d_reclen) {
            const char *name = ((struct dirent64 *)(buffer + at))->d_name;
            if (*name != '.')
                visit((int)text_read_number(&name, 10), (int)fd, context);
        }
    sys(SYS_close, fd);
    return got;
}

struct number_search {
    const char *prefix; /* NULL once found */
    uint64_t number;
};

static void match_number(const char *line, void *context)
{
    struct number_search *search = context;
    const char *rest = search->prefix ? text_after(line, search->prefix) : NULL;
    if (!rest)
        return;
    const char *end = rest;
    uint64_t number = text_read_number(&end, 10);
    if (end > rest && end[-1] >= '0')
        search->number = number;
    search->prefix = NULL;
}

uint64_t proc_number_after(long fd, const char *prefix, uint64_t otherwise)
{
    struct number_search search = {prefix, otherwise};
    proc_each_line(fd, match_number, &search);
    return search.number;
}
