/* Tries each facility for real, in a child, since a sandbox may kill for the attempt. */
#include "cli/commands/commands.h"
#include "cli/launch/preload.h"
#include "heap/os/zone.h"
#include "preload/report/protocol.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <linux/userfaultfd.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

/* From Linux 6.7, and missing in older headers. */
struct page_scan {
    uint64_t size, flags, start, end, walk_end, regions, region_count, most_pages;
    uint64_t inverted, required, any_of, returned;
};
#define PAGE_SCAN _IOWR('f', 16, struct page_scan)
enum { SCAN_PROTECTS = 1, SCAN_CHECKS_ASYNC = 2, PAGE_WRITTEN = 2, PAGE_PRESENT = 8 };
enum { FEATURE_WP_UNPOPULATED = 1 << 13, FEATURE_WP_ASYNC = 1 << 15 };

static char page[PAGE_BYTES] __attribute__((aligned(PAGE_BYTES)));

/* Each probe returns false with errno set, or with errno 0 if the answer was wrong. */
static bool probe_library(void)
{
    errno = ENOENT;
    return preload_find_library();
}

static bool probe_zone(void)
{
    return mmap((void *)HEAP_START, PAGE_BYTES, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == (void *)HEAP_START;
}

static bool probe_proc(void)
{
    return open("/proc/self/maps", O_RDONLY) >= 0 && open("/proc/self/task", O_RDONLY) >= 0;
}

static bool probe_signal(void)
{
    uint64_t blocked = (uint64_t)1 << (REQUEST_SIGNAL - 1);
    return syscall(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, NULL, sizeof blocked) == 0 &&
           tgkill(getpid(), gettid(), REQUEST_SIGNAL) == 0;
}

static bool probe_pagemap(void)
{
    uint64_t entry = 0;
    page[0] = 1;
    int fd = open("/proc/self/pagemap", O_RDONLY);
    return fd >= 0 &&
           pread(fd, &entry, sizeof entry, (off_t)((uintptr_t)page / PAGE_BYTES * sizeof entry)) >
               0 &&
           entry >> 63;
}

static int scan_page(uint64_t flags, uint64_t category)
{
    uint64_t region[3];
    struct page_scan scan = {
        .size = sizeof scan,
        .flags = flags,
        .start = (uintptr_t)page,
        .end = (uintptr_t)page + sizeof page,
        .regions = (uintptr_t)region,
        .region_count = 1,
        .required = category,
        .returned = category,
    };
    int fd = open("/proc/self/pagemap", O_RDONLY);
    return fd < 0 ? -1 : ioctl(fd, PAGE_SCAN, &scan);
}

static bool probe_page_scan(void)
{
    page[0] = 1;
    return scan_page(0, PAGE_PRESENT) == 1;
}

static bool probe_no_seccomp(void)
{
    return prctl(PR_GET_SECCOMP) <= 0;
}

static bool probe_tracking(void)
{
    const uint64_t flags = SCAN_PROTECTS | SCAN_CHECKS_ASYNC;
    struct uffdio_api api = {UFFD_API, FEATURE_WP_ASYNC | FEATURE_WP_UNPOPULATED, 0};
    struct uffdio_register range = {{(uintptr_t)page, sizeof page}, UFFDIO_REGISTER_MODE_WP, 0};
    if (!probe_no_seccomp())
        return false;
    page[0] = 1;
    int fd = (int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
    if (fd < 0 || ioctl(fd, UFFDIO_API, &api) != 0 || ioctl(fd, UFFDIO_REGISTER, &range) != 0 ||
        scan_page(flags, PAGE_WRITTEN) < 0 || scan_page(flags, PAGE_WRITTEN) != 0)
        return false;
    page[0] = 2;
    return scan_page(flags, PAGE_WRITTEN) == 1;
}

static bool probe_cpus(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) > 1;
}

static bool probe_huge_pages(void)
{
    char setting[128] = "";
    FILE *file = fopen("/sys/kernel/mm/transparent_hugepage/enabled", "r");
    return file && fgets(setting, sizeof setting, file) && !strstr(setting, "[never]");
}

static bool probe_address_space(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
}

static bool probe_socket(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    return fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof address.sun_family) == 0;
}

static bool probe_libunwind(void)
{
    bool loaded = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    errno = 0;
    return loaded;
}

static const struct check {
    const char *name;
    bool (*probe)(void);
    bool essential;
    const char *with;
    const char *without;
} checks[] = {
    {LIBRARY_NAME, probe_library, true, "found", "no program can be launched; run make"},
    {"heap addresses", probe_zone, true, "the heap's fixed range is free",
     "dustpan cannot allocate"},
    {"/proc", probe_proc, true, "threads and mappings can be listed",
     "nothing is collected or checked; programs run as on a plain allocator"},
    {"stop signal", probe_signal, true, "threads are stopped by signal 33, without ptrace",
     "programs with threads are not collected or checked"},
    {"pagemap", probe_pagemap, false, "untouched pages are left out of the roots",
     "large sparse mappings make pauses longer"},
    {"PAGEMAP_SCAN", probe_page_scan, false, "touched pages are found in bulk",
     "needs Linux 6.7; roots take longer to list"},
    {"free of seccomp", probe_no_seccomp, false, "every facility may be tried",
     "under a seccomp filter dustpan avoids userfaultfd, helper threads and mincore"},
    {"write tracking", probe_tracking, false,
     "userfaultfd sees writes, so minor and concurrent collections are possible",
     "only full collections, with longer pauses on large heaps; needs userfaultfd and Linux 6.7"},
    {"several CPUs", probe_cpus, false, "marking can use helper threads",
     "marking stays on one CPU"},
    {"huge pages", probe_huge_pages, false, "large heaps can use them",
     "large heaps fault in more slowly"},
    {"no ulimit -v", probe_address_space, false, "the heap may grow freely",
     "the heap counts against the address space limit, as on glibc"},
    {"unix sockets", probe_socket, false, "leaks, stats, collect and snapshot can get answers",
     "only run and LD_PRELOAD work"},
    {"libunwind", probe_libunwind, false, "leak stacks pass through generated code",
     "leak stacks end at code without unwind tables; install libunwind8"},
};

/* NULL if it works. Otherwise the cause, which may be empty. */
static const char *try_in_child(bool (*probe)(void))
{
    enum { WRONG_ANSWER = 255 };
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        errno = 0;
        _exit(probe() ? 0 : errno ? errno : WRONG_ANSWER);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        fail("cannot start a probe: %s", strerror(errno));
    if (WIFSIGNALED(status))
        return " (the sandbox kills for it)";
    if (WEXITSTATUS(status) == WRONG_ANSWER)
        return "";
    return WEXITSTATUS(status) ? formatted(" (%s)", strerror(WEXITSTATUS(status))) : NULL;
}

int command_doctor(struct invocation *invocation)
{
    (void)invocation;
    struct utsname system = {0};
    uname(&system);
    printf("Linux %s, glibc %s\n\n", system.release, gnu_get_libc_version());
    signal(SIGCHLD, SIG_DFL);
    bool usable = true;
    bool whole = true;
    for (const struct check *check = checks; check < checks + COUNT_OF(checks); check++) {
        const char *cause = try_in_child(check->probe);
        printf("%-16s %-4s %s%s\n", check->name, cause ? "no" : "yes",
               cause ? check->without : check->with, cause ? cause : "");
        usable = usable && !(cause && check->essential);
        whole = whole && !cause;
    }
    printf("\n%s\n", whole    ? "Everything that dustpan uses is available."
                     : usable ? "dustpan works here, with the limits marked \"no\"."
                              : "dustpan cannot collect here.");
    return usable ? EXIT_SUCCESS : EXIT_FAILURE;
}
