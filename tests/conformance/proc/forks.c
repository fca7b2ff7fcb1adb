/* However a process is copied, both sides go on collecting, and their writes stay their own. */
#include "preload/dustpan.h"
#include "tests/support/case.h"

#include <linux/sched.h>
#include <pty.h>
#include <sched.h>
#include <sys/prctl.h>

static void **slots;

static void renew_through_churn(int first_id)
{
    check_all(slots, BLOCKS);
    for (int id = 0; id < BLOCKS; id++) {
        make_into(&slots[id], first_id + id);
        leak_between_stores(id);
    }
    for (int id = 0; id < BLOCKS; id++)
        check(slots[id], first_id + id);
}

static int child_body(void *unused)
{
    renew_through_churn(2 * BLOCKS);
    _exit(0);
}

static pid_t fork_syscall(void)
{
    return (pid_t)syscall(SYS_fork);
}

static pid_t clone_syscall(void)
{
    return (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

static pid_t clone3_syscall(void)
{
    long child = syscall(SYS_clone3, &(struct clone_args){.exit_signal = SIGCHLD},
                         sizeof(struct clone_args));
    if (child < 0)
        skip("clone3");
    return (pid_t)child;
}

static pid_t inline_fork(void)
{
    /* Copied unseen in the middle of a mark, a child could only go on without collections. */
    dustpan_collect();
    return (pid_t)inline_syscall(SYS_fork, 0, 0, 0, 0);
}

static pid_t clone_with(int flags)
{
    return clone(child_body, (char *)map(MB, MAP_PRIVATE) + MB, SIGCHLD | flags, NULL);
}

static pid_t clone_function(void)
{
    return clone_with(0);
}

static pid_t sharing_descriptors(void)
{
    return clone_with(CLONE_FILES);
}

static pid_t new_pid_namespace(void)
{
    if (unshare(CLONE_NEWPID))
        skip("permission to make a pid namespace");
    return fork();
}

static pid_t with_terminal(void)
{
    int master, errors = dup(STDERR_FILENO);
    pid_t child = forkpty(&master, NULL, NULL, NULL);
    if (child < 0)
        skip("a pseudo-terminal");
    dup2(errors, STDERR_FILENO);
    return child;
}

/* As a subreaper, this process becomes the daemon's parent. */
static pid_t as_daemon(void)
{
    int channel[2];
    expect(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 && pipe(channel) == 0);
    pid_t child = fork();
    if (child == 0) {
        expect(daemon(0, 1) == 0 && (child = getpid()) > 0);
        expect(write(channel[1], &child, sizeof child) == sizeof child);
        return 0;
    }
    reap(child);
    expect(read(channel[0], &child, sizeof child) == sizeof child);
    return child;
}

static void allocate_in_handler(void)
{
    free(make(8));
}

static pid_t with_allocating_handlers(void)
{
    expect(pthread_atfork(allocate_in_handler, allocate_in_handler, allocate_in_handler) == 0);
    return fork();
}

static const struct {
    const char *name;
    pid_t (*copy)(void);
} ways[] = {
    ROW(fork),
    ROW(_Fork),
    ROW(fork_syscall),
    ROW(clone_syscall),
    ROW(clone3_syscall),
    ROW(inline_fork),
    ROW(clone_function),
    ROW(sharing_descriptors),
    ROW(new_pid_namespace),
    ROW(with_terminal),
    ROW(as_daemon),
    ROW(with_allocating_handlers),
};

int main(int argc, char **argv)
{
    pid_t (*copy)(void) = CHOOSE(ways, argv)->copy;
    make_all(slots = calloc(BLOCKS, sizeof *slots), BLOCKS);
    leak(64);
    pid_t child = copy();
    if (child == 0)
        child_body(NULL);
    renew_through_churn(BLOCKS);
    reap(child);
}
