/* Runs a command COUNT times, then prints the wall time, CPU time and peak memory to stderr.
 *
 *   measure COUNT [NAME=VALUE...] COMMAND [ARG...]
 *
 * A child's peak RSS starts at its parent's, so the harness is too large to be that parent.
 * Setting the variables here also keeps LD_PRELOAD out of everything but the command. */
#include <errno.h>
#include <error.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void run_or_exit(char **command)
{
    pid_t child;
    int failure = posix_spawnp(&child, command[0], NULL, NULL, command, environ);
    if (failure != 0)
        error(1, failure, "cannot run %s", command[0]);
    int status;
    if (waitpid(child, &status, 0) < 0)
        error(1, errno, "waitpid");
    if (WIFSIGNALED(status))
        error(1, 0, "crashed: %s", strsignal(WTERMSIG(status)));
    if (WEXITSTATUS(status) != 0)
        error(1, 0, "exit status %d", WEXITSTATUS(status));
}

int main(int argc, char **argv)
{
    program_invocation_name = program_invocation_short_name;
    int first = 2;
    while (first < argc && argv[first][0] != '/' && strchr(argv[first], '='))
        putenv(argv[first++]);
    if (first >= argc)
        error(2, 0, "usage: measure COUNT [NAME=VALUE...] COMMAND [ARG...]");

    double start = now_seconds();
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--)
        run_or_exit(&argv[first]);
    double seconds = now_seconds() - start;

    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    fprintf(stderr, "\nmeasured time=%f\nmeasured cpu=%f\nmeasured memory=%f\n", seconds,
            seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime),
            (double)usage.ru_maxrss / 1024);
    return 0;
}
