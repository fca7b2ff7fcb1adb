#include "cli/launch/program.h"

#include "cli/launch/executable.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* The kernel's own limits for scripts. */
enum { INTERPRETER_DEPTH = 5, HEAD_BYTES = 256 };

/* 0, or why the file cannot be executed. */
static int check_executable(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? EISDIR : EACCES;
    return eaccess(path, X_OK) == 0 ? 0 : errno;
}

/* Searches as execvp() does. */
static int search(const char *name, const char **path)
{
    *path = name;
    if (!*name || strchr(name, '/'))
        return check_executable(name);
    const char *variable = getenv("PATH");
    char *folders = must_have(strdup(variable ? variable : "/bin:/usr/bin"));
    int result = ENOENT;
    for (const char *folder; (folder = strsep(&folders, ":"));) {
        *path = formatted("%s/%s", *folder ? folder : ".", name);
        int error = check_executable(*path);
        if (error == 0)
            return 0;
        if (error == EACCES && access(*path, F_OK) == 0)
            result = EACCES;
    }
    return result;
}

static size_t read_head(const char *path, char head[static HEAD_BYTES + 1])
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? 0 : read(fd, head, HEAD_BYTES);
    if (fd >= 0)
        close(fd);
    size_t length = got > 0 ? (size_t)got : 0;
    head[length] = '\0';
    return length;
}

/* The program behind a script's first line, looking through `env`. NULL for any other file. */
static const char *interpreter_of(const char *name, const char *path)
{
    char head[HEAD_BYTES + 1];
    if (read_head(path, head) < 2 || head[0] != '#' || head[1] != '!')
        return NULL;
    head[strcspn(head, "\n")] = '\0';
    char *rest = NULL;
    const char *interpreter = strtok_r(head + 2, " \t", &rest);
    if (!interpreter)
        return NULL;
    int error = check_executable(interpreter);
    if (error)
        fail_with(STATUS_CANNOT_RUN, "cannot run %s: its interpreter %s: %s", name, interpreter,
                  strchr(interpreter, '\r') ? "the line ends with a carriage return"
                                            : strerror(error));
    const char *found = NULL;
    if (strcmp(basename(interpreter), "env") == 0)
        for (const char *word; (word = strtok_r(NULL, " \t", &rest));)
            if (*word != '-' && !strchr(word, '='))
                return must_have(strdup(search(word, &found) == 0 ? found : interpreter));
    return must_have(strdup(interpreter));
}

static _Noreturn void fail_to_run(const char *name, int error)
{
    if (error == ENOENT || error == ENOTDIR)
        fail_with(STATUS_NOT_FOUND, "cannot run %s: no such program", name);
    fail_with(STATUS_CANNOT_RUN, "cannot run %s: %s", name, strerror(error));
}

const char *program_resolve(const char *name)
{
    const char *path = NULL;
    int error = search(name, &path);
    if (error)
        fail_to_run(name, error);
    const char *binary = path;
    for (size_t depth = 0; depth < INTERPRETER_DEPTH; depth++) {
        const char *interpreter = interpreter_of(name, binary);
        if (!interpreter)
            break;
        binary = interpreter;
    }
    const char *obstacle = executable_obstacle(binary);
    if (obstacle)
        fail_with(STATUS_CANNOT_RUN, "cannot act on %s: %s %s", name,
                  binary == path ? "it" : formatted("its interpreter %s", binary), obstacle);
    return path;
}

void program_execute(const char *path, char **arguments)
{
    /* execvp() gives a file of no known format to the shell, which suits only text. */
    char head[HEAD_BYTES + 1];
    size_t length = read_head(path, head);
    (strlen(head) == length ? execvp : execv)(path, arguments);
    fail_with(STATUS_CANNOT_RUN, "cannot run %s: %s", arguments[0],
              errno == ENOENT ? "its dynamic loader is missing" : strerror(errno));
}
