/* Preloaded by itself, LeakSanitizer starts at the first malloc, and crashes a program that
 * sets a signal handler sooner, as perl and sqlite3 do. This allocates before main. */
#include <stdlib.h>

__attribute__((constructor)) static void start(void)
{
    void *volatile block = malloc(1);
    free(block);
}
