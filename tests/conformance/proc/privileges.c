/* A process gives up its rights, which closes /proc to it, and forks workers before or afterwards.
 * The last process starts threads, maps memory, and must still be collected. */
#include "tests/support/case.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>

static void become_worker(void)
{
    pid_t child = fork();
    if (child) {
        reap(child);
        exit(0);
    }
}

static void close_descriptors(void)
{
    closefrom(3);
}

static void drop_by_syscall(void)
{
    if (syscall(SYS_setresuid, NOBODY, NOBODY, NOBODY))
        skip("permission to change user");
}

static void drop_effective_user(void)
{
    if (seteuid(NOBODY))
        skip("permission to change user");
}

static void forbid_dumps(void)
{
    expect(prctl(PR_SET_DUMPABLE, 0) == 0);
}

static void hide_proc(void)
{
    if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
        mount("none", "/proc", "tmpfs", 0, NULL))
        skip("permission to make a mount namespace");
}

static void warm_up(void)
{
    leak(64);
}

static void *idle(void *unused)
{
    /* set*id interrupts every thread. */
    while (pause())
        continue;
    return unused;
}

static void start_idler(void)
{
    start(idle, NULL);
}

static const struct row {
    const char *name;
    void (*steps[5])(void);
} rows[] = {
    {"setuid", {warm_up, start_idler, become_nobody}},
    {"setuid_at_once", {become_nobody}},
    {"setuid_syscall", {drop_by_syscall}},
    {"seteuid", {drop_effective_user}},
    {"no_capabilities", {drop_capabilities, forbid_dumps}},
    {"chroot", {warm_up, enter_empty_root}},
    {"jail", {enter_empty_root, become_nobody}},
    {"proc_hidden", {hide_proc}},
    {"worker_drops", {warm_up, become_worker, become_nobody}},
    {"worker_jails", {become_worker, enter_empty_root, become_nobody}},
    {"worker_closes_and_jails",
     {become_worker, close_descriptors, enter_empty_root, become_nobody}},
    {"jail_then_close", {enter_empty_root, become_nobody, close_descriptors}},
    {"drop_then_close", {become_nobody, close_descriptors}},
    {"drop_then_fork", {become_nobody, warm_up, become_worker}},
    {"jail_then_fork", {enter_empty_root, become_nobody, warm_up, become_worker}},
    {"jail_then_fork_twice", {enter_empty_root, become_nobody, become_worker, become_worker}},
};

int main(int argc, char **argv)
{
    const struct row *row = CHOOSE(rows, argv);
    for (int i = 0; i < COUNT(row->steps) && row->steps[i]; i++)
        row->steps[i]();
    void **in_mapping = map(PAGE, MAP_PRIVATE), **out_of_reach = map(PAGE, MAP_PRIVATE);
    make_all(in_mapping, BLOCKS);
    make_all(out_of_reach, BLOCKS);
    expect(mprotect(out_of_reach, PAGE, PROT_NONE) == 0);
    gather(2);
    pthread_t sitter = start(hold_on_stack, NULL);
    meet();
    spin_through_churn();
    meet();
    join(sitter);
    expect(mprotect(out_of_reach, PAGE, PROT_READ) == 0);
    check_all(in_mapping, BLOCKS);
    check_all(out_of_reach, BLOCKS);
}
