/* Collections leave no thread or low descriptor behind, and the processor's and the process's
 * settings alone. */
#include "tests/support/case.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

struct settings {
    cpu_set_t processors;
    sigset_t blocked;
    stack_t alternate;
    struct rlimit descriptors;
    char name[16];
    bool is_open[512];
    unsigned float_control;
    int dumpable, no_new_privileges;
};

static void read_settings(struct settings *now)
{
    expect(sched_getaffinity(0, sizeof now->processors, &now->processors) == 0);
    expect(sigprocmask(SIG_BLOCK, NULL, &now->blocked) == 0);
    expect(sigaltstack(NULL, &now->alternate) == 0 && prctl(PR_GET_NAME, now->name) == 0);
    expect(getrlimit(RLIMIT_NOFILE, &now->descriptors) == 0);
    for (int fd = 0; fd < COUNT(now->is_open); fd++)
        now->is_open[fd] = fcntl(fd, F_GETFD) >= 0;
    now->float_control = __builtin_ia32_stmxcsr();
    now->dumpable = prctl(PR_GET_DUMPABLE);
    now->no_new_privileges = prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0);
}

static bool only_thread(void)
{
    struct stat tasks;
    return stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == 3;
}

int main(void)
{
    static struct settings before, after;
    static void *slots[BLOCKS];
    /* Round towards zero, and trap on any inexact result. */
    __builtin_ia32_ldmxcsr(0x6f80);
    block_signal(SIGUSR2);
    read_settings(&before);
    guard_through_churn(slots);
    read_settings(&after);
    expect(memcmp((char *)&before, (char *)&after, sizeof before) == 0);
    /* A concurrent mark may still be under way. */
    for (int tries = 0; !only_thread(); tries++) {
        expect(tries < 200);
        nap(10);
    }
}
