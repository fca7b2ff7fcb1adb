/* A table of strings, mostly short and a few long, replaced at random. */
#include "tests/bench/workloads/workload.h"

#include <string.h>

enum { SLOTS = 400000, REPLACEMENTS = 6000000 };

static char *string_new(void)
{
    size_t length = 8 + random_below(random_below(10) == 0 ? 1400 : 128);
    char *string = or_exit(malloc(length + 1));
    memset(string, 'a' + (int)random_below(26), length);
    string[length] = '\0';
    return string;
}

int main(void)
{
    char **table = or_exit(calloc(SLOTS, sizeof *table));
    for (unsigned slot = 0; slot < SLOTS; slot++)
        table[slot] = string_new();

    uint64_t checksum = 0;
    for (unsigned i = 0; i < REPLACEMENTS; i++) {
        char **slot = &table[random_below(SLOTS)];
        checksum += strlen(*slot) * (uint64_t) * *slot;
        free(*slot);
        *slot = string_new();
    }
    print_checksum(checksum);
    return 0;
}
