/* Churns, prints a line through stdio, and ends in one of several ways. */
#include "tests/support/case.h"

static void by_return(void) {}

static void by_status_3(void)
{
    exit(3);
}

static void by_underscore_exit(void)
{
    fflush(stdout);
    _exit(0);
}

/* As coreutils do. */
static void closing_streams(void)
{
    expect(fclose(stdout) == 0 && fclose(stderr) == 0);
}

static void in_another_folder(void)
{
    expect(chdir("/") == 0);
}

static void by_abort(void)
{
    fflush(stdout);
    abort();
}

static const struct variant endings[] = {
    ROW(by_return),       ROW(by_status_3),       ROW(by_underscore_exit),
    ROW(closing_streams), ROW(in_another_folder), ROW(by_abort),
};

int main(int argc, char **argv)
{
    const struct variant *ending = CHOOSE(endings, argv);
    leak(128);
    printf("%d\n", getpid());
    ending->run();
}
