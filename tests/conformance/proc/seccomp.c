/* A program under a seccomp filter makes only calls that the filter allows, and so must we. */
#include "tests/support/case.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>

/* What service managers and containers commonly refuse. */
static const int exotic[] = {
    SYS_ptrace, SYS_userfaultfd,     SYS_process_vm_readv, SYS_process_vm_writev,
    SYS_kcmp,   SYS_perf_event_open, SYS_pidfd_getfd,      SYS_mincore};

/* What the rest of this program needs on glibc. */
static const int essential[] = {SYS_brk,           SYS_mmap,      SYS_munmap,         SYS_mremap,
                                SYS_mprotect,      SYS_madvise,   SYS_futex,          SYS_write,
                                SYS_clock_gettime, SYS_getrandom, SYS_rt_sigprocmask, SYS_exit,
                                SYS_exit_group};

static const struct row {
    const char *name;
    bool allow_list;
    uint32_t refusal;
    enum { BY_PRCTL, BY_SYSCALL, BEFORE_EXEC } installed;
} rows[] = {
    {"deny_list_errno", false, SECCOMP_RET_ERRNO | EPERM, BY_PRCTL},
    {"deny_list_kill", false, SECCOMP_RET_KILL_PROCESS, BY_SYSCALL},
    {"deny_list_inherited", false, SECCOMP_RET_KILL_PROCESS, BEFORE_EXEC},
    {"allow_list_errno", true, SECCOMP_RET_ERRNO | ENOSYS, BY_PRCTL},
    {"allow_list_kill", true, SECCOMP_RET_KILL_PROCESS, BY_PRCTL},
    {"allow_list_trap", true, SECCOMP_RET_TRAP, BY_SYSCALL},
};

static void install_filter(const struct row *row)
{
    const int *listed = row->allow_list ? essential : exotic;
    int count = row->allow_list ? COUNT(essential) : COUNT(exotic);
    struct sock_filter code[32] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    for (int i = 0; i < count; i++)
        code[1 + i] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, listed[i], count - i, 0);
    code[count + 1 + row->allow_list] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
    code[count + 2 - row->allow_list] = (struct sock_filter)BPF_STMT(BPF_RET, row->refusal);
    struct sock_fprog filter = {count + 3, code};
    expect(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    if (row->installed == BY_SYSCALL
            ? syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter)
            : prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        skip("seccomp filters");
}

int main(int argc, char **argv)
{
    const struct row *row = CHOOSE(rows, argv);
    if (row->installed == BEFORE_EXEC && argc == 2) {
        install_filter(row);
        execl("/proc/self/exe", argv[0], argv[1], "again", NULL);
        fail("exec: %s", strerror(errno));
    }
    leak(64);
    gather(2);
    pthread_t sitter = start(hold_on_stack, NULL);
    meet();
    if (row->installed != BEFORE_EXEC)
        install_filter(row);
    guard_through_churn(map(PAGE, MAP_PRIVATE));
    if (!row->allow_list)
        spin_through_churn();
    meet();
    join(sitter);
}
