#include "tests/unit/support/unit.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_TESTS = 256, STATUS_SKIPPED = 77, SECONDS_PER_TEST = 60 };

static struct CMUnitTest tests[MOST_TESTS];
static size_t test_count;
static __thread uint64_t random_state;

static int run_in_child(void (*action)(void *), void *argument)
{
    fflush(NULL);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        /* Otherwise a failure would jump back into the runner. */
        setenv("CMOCKA_TEST_ABORT", "1", true);
        alarm(SECONDS_PER_TEST);
        action(argument);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

static void call_test(void *test)
{
    ((void (*)(void))test)();
}

static void run_isolated(void **test)
{
    int status = run_in_child(call_test, *test);
    if (WIFEXITED(status) && WEXITSTATUS(status) == STATUS_SKIPPED)
        skip();
    assert_int_equal(status, 0);
}

void unit_register(const char *name, void (*test)(void))
{
    assert(test_count < MOST_TESTS);
    tests[test_count++] =
        (struct CMUnitTest){.name = name, .test_func = run_isolated, .initial_state = (void *)test};
}

void unit_skip(const char *reason)
{
    fprintf(stderr, "skipped: %s\n", reason);
    _exit(STATUS_SKIPPED);
}

void assert_passes(void (*action)(void *), void *argument)
{
    assert_int_equal(run_in_child(action, argument), 0);
}

void assert_prints(void (*action)(void *), void *argument, const char *message)
{
    int saved = dup(STDERR_FILENO);
    int capture = memfd_create("stderr", 0);
    assert_int_equal(dup2(capture, STDERR_FILENO), STDERR_FILENO);
    action(argument);
    dup2(saved, STDERR_FILENO);
    char printed[1024] = "";
    assert_true(pread(capture, printed, sizeof printed - 1, 0) >= 0);
    if (!strstr(printed, message))
        fail_msg("expected \"%s\" in \"%s\"", message, printed);
    close(saved);
    close(capture);
}

struct doomed {
    void (*action)(void *);
    void *argument;
    int status;
};

static void run_doomed(void *argument)
{
    struct doomed *doomed = argument;
    doomed->status = run_in_child(doomed->action, doomed->argument);
}

void assert_aborts(void (*action)(void *), void *argument, const char *message)
{
    struct doomed doomed = {action, argument, 0};
    assert_prints(run_doomed, &doomed, message);
    assert_true(WIFSIGNALED(doomed.status) && WTERMSIG(doomed.status) == SIGABRT);
}

void random_seed(uint64_t seed)
{
    random_state = seed;
}

uint64_t random_word(void)
{
    uint64_t word = random_state += 0x9e3779b97f4a7c15;
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
    word = (word ^ word >> 27) * 0x94d049bb133111eb;
    return word ^ word >> 31;
}

size_t random_below(size_t limit)
{
    return random_word() % limit;
}

bool bytes_all_are(const void *bytes, size_t count, int value)
{
    const uint8_t *first = bytes;
    return count == 0 || (*first == (uint8_t)value && memcmp(first, first + 1, count - 1) == 0);
}

__attribute__((visibility("default"))) int main(int argc, char **argv)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return _cmocka_run_group_tests("unit", tests, test_count, NULL, NULL) != 0;
}
