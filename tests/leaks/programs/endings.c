/* Each row loses 100 bytes and prints "out", and then makes reporting hard. */
#include "tests/leaks/programs/rows.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { NOBODY = 65534 };

/* The leak comes last, so that registers and dead frames are still full of its address. */
static NOINLINE void begin(void)
{
    REQUIRE(write(STDOUT_FILENO, "out\n", 4) == 4);
    lose(100);
}

static void by_return(void)
{
    lose(100);
    puts("out");
}

static void by_exit(void)
{
    begin();
    exit(3);
}

static void by_underscore_exit(void)
{
    begin();
    _exit(4);
}

static void by_quick_exit(void)
{
    begin();
    quick_exit(5);
}

static void by_abort(void)
{
    begin();
    abort();
}

static void by_segfault(void)
{
    begin();
    static volatile int *volatile nowhere = (int *)8;
    *nowhere = 0;
}

static NOINLINE void descend(volatile size_t depth)
{
    if (depth)
        descend(depth - 1);
    KEEP_FRAME();
}

static void by_stack_overflow(void)
{
    begin();
    descend(SIZE_MAX);
}

static void by_sigterm(void)
{
    begin();
    kill(getpid(), SIGTERM);
}

static void reraise(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

static void by_reraising(void)
{
    begin();
    signal(SIGINT, reraise);
    raise(SIGINT);
}

static void by_sigkill(void)
{
    begin();
    kill(getpid(), SIGKILL);
}

static void *end_process(void *unused)
{
    (void)unused;
    exit(6);
}

static void from_a_thread(void)
{
    pthread_t thread;
    begin();
    pthread_create(&thread, NULL, end_process, NULL);
    pause();
}

static void closing_stderr(void)
{
    begin();
    fclose(stderr);
}

static void closing_everything(void)
{
    begin();
    syscall(SYS_close_range, 0, ~0U, 0);
}

static void in_chroot(void)
{
    begin();
    REQUIRE(chroot(".") == 0 && chdir("/") == 0);
}

static void as_nobody(void)
{
    begin();
    REQUIRE(setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
}

static void without_network(void)
{
    begin();
    REQUIRE(unshare(CLONE_NEWNET) == 0);
    closefrom(3);
}

static void with_child(void)
{
    begin();
    if (fork() == 0) {
        lose(30);
        exit(0);
    }
    wait(NULL);
}

/* Large blocks keep the allocator's locks held for much of the time. */
static void inside_malloc(void)
{
    begin();
    ualarm(5000, 0);
    for (size_t round = 0;; round++)
        free(malloc(100000 + round % 64 * 100000));
}

static void by_daemon(void)
{
    begin();
    REQUIRE(daemon(0, 0) == 0);
}

static void out_of_descriptors(void)
{
    begin();
    while (dup(STDIN_FILENO) >= 0)
        continue;
}

static void waiting_for_signal(void)
{
    lose(100);
    REQUIRE(write(STDOUT_FILENO, "out\n", 4) == 4);
    pause();
}

/* The lowest descriptors stay the program's, and so does all that it writes to them. */
static void descriptors(void)
{
    begin();
    for (int expected = 3; expected < 8; expected++)
        REQUIRE(open("/dev/null", O_RDONLY) == expected);
}

RUN_ROW(ROW(by_return), ROW(by_exit), ROW(by_underscore_exit), ROW(by_quick_exit), ROW(by_abort),
        ROW(by_segfault), ROW(by_stack_overflow), ROW(by_sigterm), ROW(by_reraising),
        ROW(by_sigkill), ROW(from_a_thread), ROW(closing_stderr), ROW(closing_everything),
        ROW(in_chroot), ROW(as_nobody), ROW(without_network), ROW(with_child),
        ROW(waiting_for_signal), ROW(descriptors), ROW(inside_malloc), ROW(by_daemon),
        ROW(out_of_descriptors))
