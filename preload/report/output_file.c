#include "preload/report/output_file.h"

#include "heap/os/message.h"
#include "heap/os/sys.h"
#include "preload/options/options.h"
#include "preload/options/output_path.h"

bool output_file_is_per_process(const struct output_file *file)
{
    return file->pattern && output_path_has(file->pattern, 'p');
}

void output_file_start(struct output_file *file, const char *pattern)
{
    file->pattern = pattern;
    if (!output_file_is_per_process(file) && options.owner != (uint64_t)sys(SYS_getpid))
        file->pattern = NULL;
}

void output_file_after_fork(struct output_file *file)
{
    kept_fd_close(&file->kept);
    if (!output_file_is_per_process(file))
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
    static char path[PATH_MAX];
    int fd = file->pattern ? kept_fd_get(&file->kept) : -1;
    if (fd >= 0 || !file->pattern)
        return fd;
    /* By now a stream's number may belong to a file of the program's. */
    if (file->kept.fd && output_path_is_stream(file->pattern))
        return -1;
    fd = output_path_expand(file->pattern, (uint64_t)sys(SYS_getpid), 0, path)
             ? output_path_open(path)
             : -ENAMETOOLONG;
    if (!kept_fd_adopt(&file->kept, fd, true))
        output_file_check(file, fd < 0 ? fd : -EMFILE);
    return kept_fd_get(&file->kept);
}

bool output_file_empty(struct output_file *file)
{
    int fd = output_file_get(file);
    return fd >= 0 && !output_path_is_stream(file->pattern) && sys(SYS_ftruncate, fd, 0) == 0;
}
