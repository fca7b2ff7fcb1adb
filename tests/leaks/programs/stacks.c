/* Stacks that are hard to walk, or easy to mistake for one another. Each leak has its own size,
 * and is made several times, so that remembered stacks are used too. */
#include "tests/leaks/programs/rows.h"

#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { REPEATS = 3 };

static NOINLINE void left(size_t bytes)
{
    lose(bytes);
    KEEP_FRAME();
}

static NOINLINE void right(size_t bytes)
{
    lose(bytes + 1);
    KEEP_FRAME();
}

static void same_depth(void)
{
    for (volatile int round = 0; round < REPEATS; round++) {
        left(10);
        right(10);
    }
}

static NOINLINE void recurse(size_t depth, size_t bytes)
{
    if (depth)
        recurse(depth - 1, bytes);
    else
        lose(bytes);
    KEEP_FRAME();
}

static void recursion(void)
{
    for (volatile int round = 0; round < REPEATS; round++)
        for (volatile size_t depth = 1; depth <= 100; depth *= 10)
            recurse(depth, depth);
}

static NOINLINE void allocate_on_the_way(size_t depth)
{
    free(malloc(8));
    if (depth)
        allocate_on_the_way(depth - 1);
    if (depth == 1500)
        left(20);
    free(malloc(8));
    KEEP_FRAME();
}

static void beyond_the_limit(void)
{
    for (volatile int round = 0; round < REPEATS; round++) {
        recurse(5000, 10);
        allocate_on_the_way(1501);
    }
}

static NOINLINE void with_alloca(size_t room, void (*next)(size_t), size_t bytes)
{
    USE(alloca(room));
    next(bytes);
    KEEP_FRAME();
}

static NOINLINE void inner_alloca(size_t bytes)
{
    with_alloca(bytes, left, bytes);
    KEEP_FRAME();
}

/* The two sizes add up alike, so malloc is called at one stack pointer with frames elsewhere. */
static void variable_frames(void)
{
    for (volatile int round = 0; round < REPEATS; round++) {
        with_alloca(640, inner_alloca, 64);
        with_alloca(64, inner_alloca, 640);
    }
}

static NOINLINE void realigned(size_t bytes)
{
    _Alignas(256) char aligned[256];
    USE(aligned);
    USE(alloca(bytes));
    lose(bytes);
    KEEP_FRAME();
}

static void realigned_frame(void)
{
    for (volatile int round = 0; round < REPEATS; round++)
        realigned(10);
}

static NOINLINE void huge(size_t bytes)
{
    char buffer[2 << 20];
    USE(buffer);
    lose(bytes);
    KEEP_FRAME();
}

static void huge_frame(void)
{
    for (volatile int round = 0; round < REPEATS; round++)
        huge(10);
}

static void handler(int number)
{
    lose((size_t)number);
    KEEP_FRAME();
}

static NOINLINE void interrupted(int number, int flags)
{
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    raise(number);
    KEEP_FRAME();
}

static void signal_frames(void)
{
    static char other_stack[1 << 17];
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    for (volatile int round = 0; round < REPEATS; round++) {
        interrupted(SIGUSR1, 0);
        interrupted(SIGUSR2, SA_ONSTACK);
    }
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    explicit_bzero(other_stack, sizeof other_stack);
}

static void first_coroutine(void)
{
    left(10);
    KEEP_FRAME();
}

static void second_coroutine(void)
{
    left(20);
    KEEP_FRAME();
}

static void run_coroutine(void (*body)(void))
{
    static char stack[1 << 16];
    static ucontext_t caller;
    static ucontext_t callee;
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    callee.uc_link = &caller;
    makecontext(&callee, body, 0);
    swapcontext(&caller, &callee);
    explicit_bzero(stack, sizeof stack);
}

static void coroutines(void)
{
    for (volatile int round = 0; round < REPEATS; round++) {
        run_coroutine(first_coroutine);
        run_coroutine(second_coroutine);
    }
}

static NOINLINE void use_plugin(const char *name, size_t bytes)
{
    void *plugin = dlopen(name, RTLD_NOW);
    REQUIRE(plugin);
    ((void (*)(size_t))dlsym(plugin, "entry"))(bytes);
    dlclose(plugin);
}

static void unloaded_plugins(void)
{
    for (volatile int round = 0; round < REPEATS; round++) {
        use_plugin("first_plugin.so", 10);
        use_plugin("second_plugin.so", 20);
    }
}

static void generated_code(void)
{
    /* push %rbp; mov %rsp, %rbp; call *%rsi; pop %rbp; ret */
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3};
    void *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(page != MAP_FAILED);
    memcpy(page, code, sizeof code);
    for (volatile int round = 0; round < REPEATS; round++)
        ((void (*)(size_t, void (*)(size_t)))page)(10, left);
}

static void *thread_body(void *unused)
{
    for (size_t count = 0; count < 2000; count++)
        recurse(count % 40, 10);
    return unused;
}

static void threads(void)
{
    pthread_t started[4];
    for (size_t index = 0; index < 4; index++)
        pthread_create(&started[index], NULL, thread_body, NULL);
    for (size_t index = 0; index < 4; index++)
        pthread_join(started[index], NULL);
}

/* Every leaf has its own stack: more than the cache holds. */
static NOINLINE void branch(size_t depth)
{
    if (depth) {
        branch(depth - 1);
        KEEP_FRAME();
        branch(depth - 1);
    } else {
        free(malloc(8));
    }
    KEEP_FRAME();
}

static void *overflow_cache(void *unused)
{
    branch(16);
    left(10);
    return unused;
}

static void countless_stacks(void)
{
    pthread_t other;
    overflow_cache(NULL);
    pthread_create(&other, NULL, overflow_cache, NULL);
    overflow_cache(NULL);
    pthread_join(other, NULL);
}

static void endless_stacks(void)
{
    branch(20);
    recurse(50, 10);
    left(20);
    KEEP_FRAME();
}

RUN_ROW(ROW(endless_stacks), ROW(same_depth), ROW(recursion), ROW(beyond_the_limit),
        ROW(variable_frames), ROW(realigned_frame), ROW(huge_frame), ROW(signal_frames),
        ROW(coroutines), ROW(unloaded_plugins), ROW(generated_code), ROW(threads),
        ROW(countless_stacks))
