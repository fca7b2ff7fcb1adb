/* A table of 50 MB in blocks of 16 bytes to 4 KiB. Entries are replaced at random and never freed,
 * until 2 GB have been lost. */
#include "tests/bench/workloads/workload.h"

#include <string.h>

/* An entry has 765 bytes on average. */
enum { ENTRIES = 65400, LOST_BYTES = 2000000000, SMALLEST = 16, DOUBLINGS = 8 };

struct entry {
    uint32_t bytes;
    unsigned char text[];
};

static struct entry *entry_new(void)
{
    uint32_t bytes = SMALLEST << random_below(DOUBLINGS);
    bytes += random_below(bytes);
    struct entry *entry = or_exit(malloc(bytes));
    entry->bytes = bytes;
    memset(entry->text, 'a' + (int)random_below(26), bytes - sizeof *entry);
    return entry;
}

int main(void)
{
    static struct entry *table[ENTRIES];
    for (unsigned i = 0; i < ENTRIES; i++)
        table[i] = entry_new();

    uint64_t checksum = 0;
    for (size_t lost = 0; lost < LOST_BYTES;) {
        struct entry **slot = &table[random_below(ENTRIES)];
        lost += (*slot)->bytes;
        checksum += (*slot)->text[0];
        *slot = entry_new();
    }
    print_checksum(checksum);
    return 0;
}
