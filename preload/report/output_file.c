#include "preload/report/output_file.h"

#include "heap/os/message.h"
#include "heap/os/proc.h"
#include "heap/os/sys.h"
#include "heap/os/text.h"
#include "preload/options/options.h"
#include "preload/options/output_path.h"

#include <fcntl.h>
#include <string.h>

enum { LOWEST_INHERITED = 100 };

static bool is_per_process(const struct output_file *file)
{
    return file->pattern && output_path_has(file->pattern, 'p');
}

static char path[PATH_MAX] BULKY;

static bool expand(const struct output_file *file)
{
    return output_path_expand(file->pattern, (uint64_t)sys(SYS_getpid), 0, path);
}

/* The folders may have other names by now. The program's own descriptors lie lower. */
static void inherit_if_output(int fd, int directory, void *context)
{
    struct output_file *file = context;
    char number[16];
    char target[PATH_MAX] = "";
    struct text text = TEXT_IN(number);
    text_format(&text, "%d", fd);
    if (fd < LOWEST_INHERITED || sys(SYS_fcntl, fd, F_GETFD) != 0 ||
        !(sys(SYS_fcntl, fd, F_GETFL) & O_APPEND) ||
        sys(SYS_readlinkat, directory, number, target, sizeof target - 1) < 0 ||
        strcmp(basename(target), basename(path)) != 0)
        return;
    file->confined = kept_fd_adopt(&file->kept, fd, true);
}

void output_file_start(struct output_file *file, const char *pattern)
{
    file->pattern = pattern;
    if (!is_per_process(file) && options.owner != (uint64_t)sys(SYS_getpid))
        file->pattern = NULL;
    if (file->pattern && expand(file))
        proc_each_number("self/fd", inherit_if_output, file);
}

void output_file_bequeath(struct output_file *file, bool bequeath)
{
    int fd = file->confined ? kept_fd_get(&file->kept) : -1;
    if (fd >= 0 && !output_path_is_stream(file->pattern))
        sys(SYS_fcntl, fd, F_SETFD, bequeath ? 0 : FD_CLOEXEC);
}

void output_file_after_fork(struct output_file *file)
{
    kept_fd_close(&file->kept);
    if (!is_per_process(file))
        file->pattern = NULL;
}

void output_file_check(struct output_file *file, long result)
{
    if (result >= 0 || file->complained)
        return;
    file->complained = true;
    message_print("cannot write %s: %s", file->pattern, output_path_error((int)result));
}

int output_file_get(struct output_file *file)
{
    int fd = file->pattern ? kept_fd_get(&file->kept) : -1;
    if (fd >= 0 || !file->pattern)
        return fd;
    /* By now a stream's number may belong to a file of the program's. */
    if (file->kept.fd && output_path_is_stream(file->pattern))
        return -1;
    fd = expand(file) ? output_path_open(path) : -ENAMETOOLONG;
    if (!kept_fd_adopt(&file->kept, fd, true))
        output_file_check(file, fd < 0 ? fd : -EMFILE);
    return kept_fd_get(&file->kept);
}

bool output_file_empty(struct output_file *file)
{
    int fd = output_file_get(file);
    return fd >= 0 && !output_path_is_stream(file->pattern) && sys(SYS_ftruncate, fd, 0) == 0;
}
