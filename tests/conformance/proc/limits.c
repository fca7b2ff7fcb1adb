/* A program tightens its own limits, before or after the first collections, and churns on. */
#include "tests/support/case.h"

#include <sched.h>
#include <sys/resource.h>

static char **arguments;

static void limit(int resource, rlim_t value)
{
    if (setrlimit(resource, &(struct rlimit){value, value}))
        skip("a higher hard limit");
}

/* Starts again under the limit, as after `ulimit`. */
static void limit_from_start(int resource, rlim_t value)
{
    if (arguments[2])
        return;
    limit(resource, value);
    execl("/proc/self/exe", arguments[0], arguments[1], "again", NULL);
    fail("exec: %s", strerror(errno));
}

static void address_space_lowered(void)
{
    limit(RLIMIT_AS, 2048 * MB);
    fill(map(256 * MB, MAP_PRIVATE), PAGE, 0);
    free(fill(malloc(512 * MB), PAGE, 0));
}

static void address_space_small(void)
{
    limit_from_start(RLIMIT_AS, 640 * MB);
}

static void data_lowered(void)
{
    limit(RLIMIT_DATA, 1024 * MB);
    fill(map(64 * MB, MAP_PRIVATE), PAGE, 0);
}

static void data_small(void)
{
    limit_from_start(RLIMIT_DATA, 1024 * MB);
}

static void stack_unlimited(void)
{
    limit_from_start(RLIMIT_STACK, RLIM_INFINITY);
}

static void stack_small(void)
{
    limit_from_start(RLIMIT_STACK, 128 << 10);
}

static void descriptors_few(void)
{
    limit_from_start(RLIMIT_NOFILE, 32);
}

static void descriptors_lowered(void)
{
    limit(RLIMIT_NOFILE, 16);
}

static void descriptors_forbidden(void)
{
    limit(RLIMIT_NOFILE, 0);
}

static void descriptors_exhausted(void)
{
    expect(setrlimit(RLIMIT_NOFILE, &(struct rlimit){256, 512}) == 0);
    while (dup(STDIN_FILENO) >= 0)
        continue;
}

static void standard_streams_closed(void)
{
    close_range(STDIN_FILENO, STDOUT_FILENO, 0);
}

static void queued_signals_forbidden(void)
{
    limit(RLIMIT_SIGPENDING, 0);
}

static void one_processor(void)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(sched_getcpu(), &only);
    expect(sched_setaffinity(0, sizeof only, &only) == 0);
}

/* Ends this process before it can lock all of the machine's memory. */
static void start_watchdog(void)
{
    char name[32], text[128];
    pid_t watched = getpid();
    snprintf(name, sizeof name, "/proc/%d/statm", watched);
    if (fork())
        return;
    for (int file = open(name, O_RDONLY); getppid() == watched; nap(10)) {
        memset(text, 0, sizeof text);
        if (pread(file, text, sizeof text - 1, 0) > 0 && atol(strchr(text, ' ')) * PAGE > 2048 * MB)
            kill(watched, SIGKILL);
    }
    _exit(0);
}

static void lock_all(int flags)
{
    start_watchdog();
    if (geteuid() || mlockall(flags))
        skip("permission to lock memory");
}

static void all_locked(void)
{
    lock_all(MCL_CURRENT | MCL_FUTURE);
}

static void locked_on_fault(void)
{
    lock_all(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT);
}

/* Without CAP_IPC_LOCK, the kernel holds all of the address space against the limit. */
static void locked_within_limit(void)
{
    limit_from_start(RLIMIT_MEMLOCK, 8 * MB);
    drop_capabilities();
    expect(mlockall(MCL_CURRENT) == 0 && munlockall() == 0);
}

static const struct variant variants[] = {
    ROW(address_space_lowered),
    ROW(address_space_small),
    ROW(data_lowered),
    ROW(data_small),
    ROW(stack_unlimited),
    ROW(stack_small),
    ROW(descriptors_few),
    ROW(descriptors_lowered),
    ROW(descriptors_forbidden),
    ROW(descriptors_exhausted),
    ROW(standard_streams_closed),
    ROW(queued_signals_forbidden),
    ROW(one_processor),
    ROW(all_locked),
    ROW(locked_on_fault),
    ROW(locked_within_limit),
};

int main(int argc, char **argv)
{
    const struct variant *variant = CHOOSE(variants, arguments = argv);
    if (argc == 2)
        leak(32);
    variant->run();
    void **in_mapping = map(PAGE, MAP_PRIVATE);
    make_all(in_mapping, BLOCKS);
    spin_through_churn();
    check_all(in_mapping, BLOCKS);
}
