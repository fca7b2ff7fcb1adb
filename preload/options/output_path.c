#include "preload/options/output_path.h"

#include "heap/os/sys.h"
#include "heap/os/text.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

bool output_path_has(const char *pattern, char letter)
{
    for (const char *at = pattern; (at = strchr(at, '%')) && at[1]; at += 2)
        if (at[1] == letter)
            return true;
    return false;
}

bool output_path_expand(const char *pattern, uint64_t pid, uint64_t number,
                        char path[static PATH_MAX])
{
    struct text text = {path, PATH_MAX, 0};
    *path = '\0';
    for (const char *at = pattern; *at; at++) {
        if (at[0] == '%' && (at[1] == 'p' || at[1] == 'n'))
            text_format(&text, "%lu", *++at == 'p' ? pid : number);
        else
            text_append(&text, at[0] == '%' && at[1] == '%' ? ++at : at, 1);
    }
    return text.length < PATH_MAX - 1;
}

bool output_path_pin(const char *pattern, char absolute[static PATH_MAX])
{
    static char directory[PATH_MAX] BULKY;
    struct text text = {absolute, PATH_MAX, 0};
    if (*pattern != '/') {
        if (sys(SYS_getcwd, directory, sizeof directory) < 0 || *directory != '/')
            return false;
        for (const char *at = directory; *at; at++)
            text_format(&text, "%s%c", *at == '%' ? "%" : "", *at);
        text_format(&text, "/");
    }
    text_format(&text, "%s", pattern);
    return text.length < PATH_MAX - 1;
}

bool output_path_is_stream(const char *path)
{
    const char *number = text_after(path, "/dev/fd/");
    if (!number)
        number = text_after(path, "/proc/self/fd/");
    return (number && !strchr(number, '/')) || strcmp(path, "/dev/stdout") == 0 ||
           strcmp(path, "/dev/stderr") == 0;
}

/* Opening the name anew would fail for a socket, and give a file a second, clashing offset. */
static int duplicate_stream(const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    uint64_t fd = strcmp(name, "stdout") == 0   ? 1
                  : strcmp(name, "stderr") == 0 ? 2
                                                : text_read_number(&name, 10);
    return (int)sys(SYS_fcntl, fd, F_DUPFD_CLOEXEC, 3);
}

int output_path_open(const char *path)
{
    if (output_path_is_stream(path))
        return duplicate_stream(path);
    /* Without O_NONBLOCK, a pipe that nobody reads would hang the program. */
    int fd = (int)sys(
        SYS_openat, AT_FDCWD, path,
        O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);
    if (fd < 0)
        return fd;
    struct stat status = {0};
    sys(SYS_fstat, fd, &status);
    if (S_ISREG(status.st_mode) && status.st_nlink > 1) {
        sys(SYS_close, fd);
        return -EMLINK;
    }
    sys(SYS_fcntl, fd, F_SETFL, O_APPEND);
    return fd;
}

const char *output_path_error(int error)
{
    if (error == -ELOOP)
        return "it is a symbolic link, which dustpan does not follow";
    if (error == -EMLINK)
        return "it is a hard link, which dustpan does not follow";
    /* strerror() may allocate to translate. */
    const char *description = strerrordesc_np(-error);
    return description ? description : "unknown error";
}
