/* A table of strings, mostly short and a few long, replaced at random.
 *
 *   strings [SLOTS [REPLACEMENTS]] */
#include "tests/bench/workloads/workload.h"

#include <string.h>

static char *string_new(void)
{
    size_t length = 8 + random_below(random_below(10) == 0 ? 1400 : 128);
    char *string = or_exit(malloc(length + 1));
    memset(string, 'a' + (int)random_below(26), length);
    string[length] = '\0';
    return string;
}

int main(int argc, char **argv)
{
    unsigned slots = number_given(argc, argv, 1, 400000);
    unsigned replacements = number_given(argc, argv, 2, 6000000);
    char **table = or_exit(calloc(slots, sizeof *table));
    for (unsigned slot = 0; slot < slots; slot++)
        table[slot] = string_new();

    uint64_t checksum = 0;
    for (unsigned i = 0; i < replacements; i++) {
        char **slot = &table[random_below(slots)];
        checksum += strlen(*slot) * (uint64_t) * *slot;
        free(*slot);
        *slot = string_new();
    }
    print_checksum(checksum);
    return 0;
}
