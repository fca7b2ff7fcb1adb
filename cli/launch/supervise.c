#include "cli/launch/supervise.h"

#include "cli/launch/child.h"
#include "cli/launch/preload.h"
#include "cli/launch/program.h"
#include "cli/output.h"
#include "preload/options/output_path.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* When the program closes a pipe, its other end must notice. */
static void let_go_of_inherited_files(void)
{
    DIR *list = opendir("/proc/self/fd");
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (const struct dirent *entry; list && (entry = readdir(list));) {
        int fd = atoi(entry->d_name);
        if (*entry->d_name != '.' && fd != STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
            dup2(null, fd);
    }
    if (list)
        closedir(list);
}

/* A terminal signals the whole group, so the program has its own copy; but a hang-up goes to the
 * session's leader alone. What the program sends to its parent is not for itself. */
static bool is_for_program(const struct signalfd_siginfo *info, pid_t child)
{
    if (info->ssi_code == SI_KERNEL)
        return info->ssi_signo == SIGALRM || (info->ssi_signo == SIGHUP && getsid(0) == getpid());
    return info->ssi_code <= 0 && (pid_t)info->ssi_pid != child;
}

static void forward(const struct signalfd_siginfo *info, pid_t child)
{
    if (info->ssi_code == SI_QUEUE)
        sigqueue(child, (int)info->ssi_signo, (union sigval){.sival_ptr = (void *)info->ssi_ptr});
    else
        kill(child, (int)info->ssi_signo);
}

static bool has_ended(struct ending *ending)
{
    if (waitpid(ending->pid, &ending->status, WNOHANG | WUNTRACED) != ending->pid)
        return false;
    /* The shell must see its job stop. Whoever sends SIGSTOP will wake just the program. */
    if (WIFSTOPPED(ending->status) && WSTOPSIG(ending->status) != SIGSTOP)
        raise(SIGSTOP);
    return !WIFSTOPPED(ending->status);
}

static void watch(struct ending *ending, struct inbox *inbox)
{
    int signals = child_watch_signals();
    while (!has_ended(ending)) {
        poll((struct pollfd[]){{inbox->fd, POLLIN, 0}, {signals, POLLIN, 0}}, 2, -1);
        inbox_receive(inbox);
        struct signalfd_siginfo info;
        while (read(signals, &info, sizeof info) == sizeof info) {
            if (is_for_program(&info, ending->pid))
                forward(&info, ending->pid);
            ending->interrupted |= child_is_interruption((int)info.ssi_signo);
        }
    }
    /* From here on, descendants that are still running report for themselves. */
    inbox_close(inbox);
    close(signals);
}

struct ending supervise(const struct invocation *invocation, const char *path, struct inbox *inbox)
{
    sigset_t all;
    sigset_t inherited_mask;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &inherited_mask);
    sighandler_t inherited_action = signal(SIGCHLD, SIG_DFL);
    struct ending ending = {.pid = child_start()};
    if (ending.pid == 0) {
        preload_export(invocation, inbox->token);
        signal(SIGCHLD, inherited_action);
        sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
        program_execute(path, invocation->operands);
    }
    if (!output_any(&invocation->options, output_path_is_stream))
        let_go_of_inherited_files();
    watch(&ending, inbox);
    return ending;
}

int supervise_mirror(struct ending ending)
{
    if (!WIFSIGNALED(ending.status))
        return WEXITSTATUS(ending.status);
    int number = WTERMSIG(ending.status);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    /* A core dump of the launcher would replace the program's. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    kill(getpid(), number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    return 128 + number;
}
