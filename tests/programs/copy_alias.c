/* What a program may do with blocks whose pages are aliased. Needs --copy-stress=on, with which a
 * requested collection aliases all it can. */
#include "preload/dustpan.h"
#include "tests/support/case.h"

#include <linux/aio_abi.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/uio.h>

enum { SIZE = 600, SECTOR = 512, KEPT = 400, KEPT_ONE_IN = 10, ROUNDS = 30 };

static void *blocks[KEPT];
static char *subject; /* one more block among them */
static int channel[2];
static volatile bool finished;

static void scatter(void)
{
    static void *all[KEPT * KEPT_ONE_IN];
    uint64_t random = 1;
    for (int i = 0; i < COUNT(all); i++)
        all[i] = aligned_alloc(SECTOR, SIZE);
    subject = all[COUNT(all) / 2];
    for (int i = 0; i < KEPT; i++) {
        void **slot = &all[(size_t)i * KEPT_ONE_IN + 1 + next_random(&random) % (KEPT_ONE_IN - 1)];
        blocks[i] = fill(*slot, SIZE, i);
        *slot = NULL;
    }
    for (int i = 0; i < COUNT(all); i++) {
        if (all[i] != subject)
            free(all[i]);
        all[i] = NULL;
    }
    memset(subject, 0, SIZE);
}

/* Each block must hold the pattern of version `from`, and is given that of version `to`. */
static void rewrite(int from, int to)
{
    for (int i = 0; i < KEPT; i++) {
        verify(blocks[i], SIZE, from * KEPT + i);
        fill(blocks[i], SIZE, to * KEPT + i);
    }
}

/* Counts the process's mappings, and tells whether the address is in a shared one. */
static long read_maps(const void *address, bool *shared)
{
    FILE *file = fopen("/proc/self/maps", "r");
    expect(file != NULL);
    long count = 0;
    for (char line[512]; fgets(line, sizeof line, file); count++) {
        char *rest;
        uintptr_t start = strtoul(line, &rest, 16);
        if (start <= (uintptr_t)address && (uintptr_t)address < strtoul(rest + 1, &rest, 16))
            *shared = rest[4] == 's';
    }
    fclose(file);
    return count;
}

static bool is_alias(const void *address)
{
    bool shared = false;
    read_maps(address, &shared);
    return shared;
}

static void alias_all(void)
{
    expect(dustpan_collect() && is_alias(subject));
}

static void alias_all_but_subject(void)
{
    expect(dustpan_collect() && !is_alias(subject) && is_alias(blocks[KEPT / 8]));
}

/* ---- Forks */

static int run_child(void *unused)
{
    rewrite(0, 1);
    rewrite(1, 2);
    _exit(0);
}

static void part_ways(long child)
{
    if (child == 0)
        run_child(NULL);
    rewrite(0, 3);
    reap((pid_t)child);
    rewrite(3, 0);
}

static void forks(void)
{
    alias_all();
    part_ways(fork());
    alias_all();
}

static void forks_without_handlers(void)
{
    alias_all();
    part_ways(_Fork());
}

static void forks_by_syscall(void)
{
    alias_all();
    part_ways(syscall(SYS_fork));
    alias_all();
    part_ways(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
}

static void clones(void)
{
    alias_all();
    part_ways(clone(run_child, (char *)map(MB, MAP_PRIVATE) + MB, SIGCHLD, NULL));
}

static void becomes_daemon(void)
{
    expect(pipe(channel) == 0);
    pid_t child = fork();
    if (child == 0) {
        alias_all();
        expect(daemon(1, 1) == 0);
        rewrite(0, 1);
        alias_all();
        rewrite(1, 0);
        _exit(write(channel[1], "", 1) != 1);
    }
    close(channel[1]);
    expect(read(channel[0], subject, 1) == 1);
    reap(child);
    alias_all();
}

static void fork_briefly(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    reap(child);
}

static void alias_and_undo_beside(void *(*body)(void *))
{
    alias_all();
    pthread_t thread = start(body, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        fork_briefly();
        expect(dustpan_collect());
    }
    finished = true;
    join(thread);
}

static void *keep_rewriting(void *unused)
{
    int version = 0;
    for (; !finished; version++)
        rewrite(version % 1000, (version + 1) % 1000);
    rewrite(version % 1000, 0);
    return NULL;
}

static void forks_beside_writer(void)
{
    alias_and_undo_beside(keep_rewriting);
}

static void *free_all(void *unused)
{
    for (int i = 0; i < KEPT; i++)
        free(blocks[i]);
    return NULL;
}

static void forks_after_emptying(void)
{
    alias_all();
    join(start(free_all, NULL));
    fork_briefly();
    scatter();
}

/* ---- Threads inside the kernel */

static void *wait_in_read(void *unused)
{
    expect(read(channel[0], subject, SIZE) == SIZE);
    return NULL;
}

static void *wait_in_recvmsg(void *unused)
{
    struct iovec vector = {subject, SIZE};
    expect(recvmsg(channel[0], &(struct msghdr){.msg_iov = &vector, .msg_iovlen = 1}, 0) == SIZE);
    return NULL;
}

static void *wait_on_futex(void *unused)
{
    expect(syscall(SYS_futex, subject, FUTEX_WAIT, 0, &(struct timespec){20, 0}) == 0);
    return NULL;
}

static void wake(void *(*body)(void *), pthread_t thread)
{
    char message[SIZE];
    if (body != wait_on_futex)
        expect(write(channel[1], fill(message, SIZE, 1), SIZE) == SIZE);
    for (long end = now_ms() + 5000;
         body == wait_on_futex && syscall(SYS_futex, subject, FUTEX_WAKE, 1) != 1; nap(1))
        expect(now_ms() < end);
    join(thread);
    if (body != wait_on_futex)
        verify(subject, SIZE, 1);
}

/* The wait sits through the undoing of an alias, and then keeps its page from becoming one. */
static void wait_both_ways(void *(*body)(void *))
{
    expect(socketpair(AF_UNIX, SOCK_STREAM, 0, channel) == 0);
    alias_all();
    pthread_t thread = start(body, NULL);
    nap(200);
    fork_briefly();
    expect(!is_alias(subject));
    wake(body, thread);

    thread = start(body, NULL);
    nap(200);
    alias_all_but_subject();
    wake(body, thread);
}

static void blocked_read(void)
{
    wait_both_ways(wait_in_read);
}

static void blocked_recvmsg(void)
{
    wait_both_ways(wait_in_recvmsg);
}

static void shared_futex(void)
{
    wait_both_ways(wait_on_futex);
}

static int direct_file;

/* Sector 0 holds pattern 0, and sector 1 pattern 1. */
static void open_direct_file(void)
{
    direct_file = scratch_file();
    for (int id = 0; id < 2; id++)
        expect(write(direct_file, fill(subject, SECTOR, id), SECTOR) == SECTOR);
    if (fcntl(direct_file, F_SETFL, O_DIRECT) || pread(direct_file, subject, SECTOR, 0) != SECTOR)
        skip("direct I/O in sectors of 512 bytes");
}

static void *keep_reading_directly(void *unused)
{
    for (int id = 0; !finished; id ^= 1) {
        expect(lseek(direct_file, (off_t)id * SECTOR, SEEK_SET) >= 0);
        expect(read(direct_file, subject, SECTOR) == SECTOR);
        verify(subject, SECTOR, id);
    }
    return NULL;
}

static void direct_io(void)
{
    open_direct_file();
    alias_and_undo_beside(keep_reading_directly);
}

static void asynchronous_io(void)
{
    open_direct_file();
    alias_all();
    aio_context_t context = 0;
    if (syscall(SYS_io_setup, 1, &context))
        skip("kernel AIO");
    expect(!is_alias(subject));
    struct iocb request = {.aio_fildes = direct_file,
                           .aio_buf = (uintptr_t)subject,
                           .aio_nbytes = SECTOR,
                           .aio_offset = SECTOR};
    expect(syscall(SYS_io_submit, context, 1, &(struct iocb *){&request}) == 1);
    expect(dustpan_collect() && !is_alias(subject));
    expect(syscall(SYS_io_getevents, context, 1, 1, &(struct io_event){0}, NULL) == 1);
    verify(subject, SECTOR, 1);
}

/* ---- Calls on pages */

static void *page_of(void *address)
{
    return (char *)address - (uintptr_t)address % PAGE;
}

static void expect_private_for_good(long result)
{
    expect(result == 0 && !is_alias(subject));
    alias_all_but_subject();
}

static void advises(void)
{
    alias_all();
    expect_private_for_good(madvise(page_of(subject), PAGE, MADV_DONTDUMP));
}

static void protects(void)
{
    alias_all();
    expect_private_for_good(mprotect(page_of(subject), PAGE, PROT_READ));
    expect(pipe(channel) == 0 && write(channel[1], "x", 1) == 1);
    expect(read(channel[0], subject, 1) < 0 && errno == EFAULT);
}

static void locks(void)
{
    alias_all();
    expect_private_for_good(mlock(subject, SIZE));
    expect(status_bytes("VmLck") == PAGE);
}

static void locks_all(void)
{
    alias_all();
    if (mlockall(MCL_CURRENT | MCL_ONFAULT))
        skip("the right to lock memory");
    expect(dustpan_collect() && !is_alias(subject));
}

/* A block that may own a page can do anything with it, seen or not. */
static void owns_pages(void)
{
    static char *pages[64];
    for (int i = 0; i < COUNT(pages); i++)
        pages[i] = memset(malloc(PAGE + SIZE), 1, PAGE + SIZE);
    for (int i = 0; i < COUNT(pages); i++)
        if (i % 8)
            free(pages[i]);
    alias_all();
    for (int i = 0; i < COUNT(pages); i += 8)
        for (size_t at = 0; at < PAGE + SIZE; at += SIZE)
            expect(pages[i][at] == 1 && !is_alias(pages[i] + at));
}

/* ---- A kernel that refuses */

static long map_limit(void)
{
    char text[32] = "";
    int fd = open("/proc/sys/vm/max_map_count", O_RDONLY);
    expect(read(fd, text, sizeof text - 1) > 0 && close(fd) == 0);
    long limit = strtol(text, NULL, 10);
    if (limit > 2000000)
        skip("a limit on mappings that is quick to reach");
    return limit;
}

/* Neighbours with different rights do not merge. */
static void take_mappings(long count)
{
    for (long i = 0; i < count; i++)
        if (mmap(NULL, PAGE, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
            MAP_FAILED)
            return;
}

static void few_mappings_left(void)
{
    bool shared;
    long limit = map_limit();
    long share = limit / 3 * 2 - limit / 128;
    expect(dustpan_collect());
    fork_briefly();
    take_mappings(share - 150 - read_maps(NULL, &shared));
    expect(dustpan_collect());
    expect(is_alias(blocks[KEPT / 8]) && !is_alias(blocks[KEPT - KEPT / 8]));
    expect(read_maps(NULL, &shared) <= share + 16);
}

static void no_mappings_left(void)
{
    long limit = map_limit();
    alias_all();
    take_mappings(limit);
    /* Aliases have made way for the program's own. */
    for (int id = 0; id < KEPT; id += KEPT / 8)
        expect(!is_alias(blocks[id]));
    part_ways(fork());
}

/* Fails mremap onto every second run of 16 KiB, behind libc's back. */
static void mremap_fails(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mremap, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[4])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, 4 * PAGE, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOMEM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {COUNT(code), code};
    alias_all();
    fork_briefly();
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        inline_syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, (long)&filter, 0))
        skip("seccomp");
    for (int round = 0; round < ROUNDS; round++) {
        expect(dustpan_collect());
        rewrite(round, round + 1);
    }
    rewrite(ROUNDS, 0);
    for (int i = 0; i < KEPT; i++)
        expect(!((uintptr_t)blocks[i] & 4 * PAGE) || !is_alias(blocks[i]));
    part_ways(fork());
}

static void undoing_fails(void)
{
    alias_all();
    struct rlimit before;
    expect(getrlimit(RLIMIT_DATA, &before) == 0);
    expect(setrlimit(RLIMIT_DATA, &(struct rlimit){PAGE, before.rlim_max}) == 0);
    expect(madvise(page_of(subject), PAGE, MADV_NORMAL) == 0);
    expect(setrlimit(RLIMIT_DATA, &before) == 0);
    expect(is_alias(subject));
    part_ways(fork());
}

static const struct variant variants[] = {
    ROW(forks),
    ROW(forks_without_handlers),
    ROW(forks_by_syscall),
    ROW(clones),
    ROW(becomes_daemon),
    ROW(forks_beside_writer),
    ROW(forks_after_emptying),
    ROW(blocked_read),
    ROW(blocked_recvmsg),
    ROW(shared_futex),
    ROW(direct_io),
    ROW(asynchronous_io),
    ROW(advises),
    ROW(protects),
    ROW(locks),
    ROW(locks_all),
    ROW(owns_pages),
    ROW(few_mappings_left),
    ROW(no_mappings_left),
    ROW(mremap_fails),
    ROW(undoing_fails),
};

int main(int argc, char **argv)
{
    const struct variant *variant = CHOOSE(variants, argv);
    scatter();
    variant->run();
    rewrite(0, 0);
}
