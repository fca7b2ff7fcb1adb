#include "cli/output.h"

#include "preload/options/output_path.h"

#include <errno.h>
#include <unistd.h>

void output_check(const char *option, const char *pattern)
{
    if (!pattern)
        return;
    char path[PATH_MAX];
    if (!output_path_expand(pattern, (uint64_t)getpid(), 1, path))
        fail("cannot write --%s=%s: the name is too long", option, pattern);
    bool existed = access(path, F_OK) == 0;
    int fd = output_path_open(path);
    if (fd < 0)
        fail("cannot write --%s=%s: %s", option, pattern, output_path_error(fd));
    /* It stays open, since closing a named pipe would tell its reader that all is over. */
    if (!existed)
        unlink(path);
}

void output_start_log(const char *pattern)
{
    output_check("log", pattern);
    FILE *log = pattern && !output_path_has(pattern, 'p') ? output_open(pattern, 0, 0) : NULL;
    if (log)
        fclose(log);
}

bool output_any(const struct options *settings, bool (*test)(const char *pattern))
{
    const char *const files[] = {settings->json, settings->html, settings->folded,
                                 settings->gen_suppressions};
    for (size_t index = 0; index < COUNT_OF(files); index++)
        if (files[index] && test(files[index]))
            return true;
    return false;
}

bool output_is_stdout(const char *pattern)
{
    return strcmp(pattern, "/dev/stdout") == 0;
}

FILE *output_open(const char *pattern, uint64_t pid, uint64_t number)
{
    char path[PATH_MAX];
    int fd =
        output_path_expand(pattern, pid, number, path) ? output_path_open(path) : -ENAMETOOLONG;
    if (fd >= 0 && !output_path_is_stream(path) && ftruncate(fd, 0) != 0 && errno != EINVAL)
        fd = -errno;
    if (fd >= 0)
        return must_have(fdopen(fd, "w"));
    complain("cannot write %s: %s", path, output_path_error(fd));
    return NULL;
}

bool output_close(FILE *file, const char *pattern)
{
    bool failed = ferror(file);
    if (fclose(file) == 0 && !failed)
        return true;
    complain("cannot write %s: %s", pattern, strerror(errno));
    return false;
}
