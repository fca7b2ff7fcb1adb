/* assessed safe | unsafe [crash | hang] | wait | forks
 * Allocates and frees. `unsafe` hides a list, and crashes or hangs if a collector reuses it. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BLOCK_BYTES = 200, HIDDEN = 2000, KEPT = 2000, ROUNDS = 200000 };
#define KEY 0xa5a5a5a5a5a5a5a5

static volatile uintptr_t encoded[HIDDEN];
static void *volatile kept[KEPT];

static char *filled(char letter)
{
    return memset(malloc(BLOCK_BYTES), letter, BLOCK_BYTES);
}

static __attribute__((noinline)) void hide(void)
{
    for (size_t index = 0; index < HIDDEN; index++)
        encoded[index] = (uintptr_t)filled('h') ^ KEY;
}

static void churn(void)
{
    for (size_t round = 0; round < ROUNDS; round++) {
        free(kept[round % KEPT]);
        kept[round % KEPT] = filled('c');
    }
}

static __attribute__((noinline)) void reveal(const char *failure)
{
    for (size_t index = 0; index < HIDDEN; index++) {
        char *block = (char *)(encoded[index] ^ KEY);
        while (*block != 'h' && strcmp(failure, "hang") == 0)
            pause();
        if (*block != 'h')
            abort();
        free(block);
    }
}

int main(int count, char **arguments)
{
    const char *mode = arguments[1];
    if (strcmp(mode, "unsafe") == 0)
        hide();
    churn();
    if (strcmp(mode, "unsafe") == 0)
        reveal(count > 2 ? arguments[2] : "crash");
    for (int child = 0; strcmp(mode, "forks") == 0 && child < 3; child++) {
        if (fork() == 0)
            exit(EXIT_SUCCESS);
        wait(NULL);
    }
    puts("done");
    fflush(stdout);
    if (strcmp(mode, "wait") == 0)
        getchar();
    return 0;
}
