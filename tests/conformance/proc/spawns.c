/* Other programs start during churn, with the signal state that they would have had anyway. */
#include "tests/support/case.h"

#include <spawn.h>
#include <wordexp.h>

/* Succeeds if the process has no signal blocked or pending. */
#define CLEAN "! grep -E '^(SigBlk|SigPnd|ShdPnd):.*[1-9a-f]' /proc/self/status"

static char *const shell[] = {(char *)"sh", (char *)"-c", (char *)CLEAN, NULL};

static void by_posix_spawn(void)
{
    pid_t child;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    expect(posix_spawn_file_actions_addclosefrom_np(&actions, 3) == 0);
    expect(posix_spawnp(&child, "sh", &actions, NULL, shell, environ) == 0);
    posix_spawn_file_actions_destroy(&actions);
    reap(child);
}

static void by_system(void)
{
    expect(system(CLEAN) == 0); /* NOLINT(cert-env33-c) */
}

static void by_popen(void)
{
    char line[16];
    FILE *stream = popen("sleep 0.05; echo done; " CLEAN, "r"); /* NOLINT(cert-env33-c) */
    expect(stream && fgets(line, sizeof line, stream) && strcmp(line, "done\n") == 0);
    expect(pclose(stream) == 0);
}

static void by_wordexp(void)
{
    wordexp_t words;
    expect(wordexp("$(echo one two)", &words, 0) == 0 && words.we_wordc == 2);
    wordfree(&words);
}

static void by_fork_and_exec(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(execvp("sh", shell));
    reap(child);
}

/* The child shares our memory while it changes its own descriptors and signals. */
static void by_busy_vfork(void)
{
    pid_t child = vfork();
    if (child == 0) {
        for (int signo = 1; signo <= SIGRTMAX; signo++)
            signal(signo, SIG_DFL);
        closefrom(3);
        _exit(execv("/bin/sh", shell));
    }
    reap(child);
}

static void failed_exec(void)
{
    expect(execl("/no/such/program", "none", NULL) == -1 && errno == ENOENT);
    nap(1);
}

static const struct variant variants[] = {
    ROW(by_posix_spawn),   ROW(by_system),     ROW(by_popen),    ROW(by_wordexp),
    ROW(by_fork_and_exec), ROW(by_busy_vfork), ROW(failed_exec),
};

int main(int argc, char **argv)
{
    const struct variant *variant = CHOOSE(variants, argv);
    void *slots[BLOCKS];
    make_all(slots, BLOCKS);
    pthread_t churner = start_churn();
    while (churning())
        variant->run();
    join(churner);
    check_all(slots, BLOCKS);
}
