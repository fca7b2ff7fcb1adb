/* Builds a large live heap, a table of short chains, then allocates more in one of three ways.
 * Stalls are timed from the first allocation to the last.
 *
 *   records oldest|quiet|rewrite LIVE_MIB FURTHER_MIB */
#include "tests/bench/workloads/chain.h"

#include <string.h>

enum { CHAIN_LENGTH = 16, CHAINS_PER_MIB = (1 << 20) / (CHAIN_LENGTH * RECORD_SLOT_BYTES) };

struct table {
    struct record **chains;
    uint32_t count;
};

/* A step allocates CHAIN_LENGTH records, frees as many, and returns their checksum. */
typedef uint64_t step_function(const struct table *table, uint64_t serial);

static uint64_t replace_oldest(const struct table *table, uint64_t serial)
{
    struct record **chain = &table->chains[serial % table->count];
    uint64_t checksum = chain_free(*chain);
    *chain = chain_new(CHAIN_LENGTH, serial);
    return checksum;
}

static uint64_t leave_quiet(const struct table *table, uint64_t serial)
{
    (void)table;
    return chain_free(chain_new(CHAIN_LENGTH, serial));
}

/* Stores a new record into an old one on a random page. The rest of the step dies young. */
static uint64_t rewrite_anywhere(const struct table *table, uint64_t serial)
{
    struct record *head = table->chains[random_below(table->count)];
    struct record *replaced = head->next;
    head->next = chain_new(1, serial);
    head->next->next = replaced->next;
    replaced->next = NULL;
    return chain_free(replaced) + chain_free(chain_new(CHAIN_LENGTH - 1, serial));
}

static step_function *step_named(const char *name)
{
    if (strcmp(name, "oldest") == 0)
        return replace_oldest;
    if (strcmp(name, "quiet") == 0)
        return leave_quiet;
    return strcmp(name, "rewrite") == 0 ? rewrite_anywhere : NULL;
}

int main(int argc, char **argv)
{
    step_function *step = argc == 4 ? step_named(argv[1]) : NULL;
    static struct table table;
    table.count = step ? strtoul(argv[2], NULL, 10) * CHAINS_PER_MIB : 0;
    if (table.count == 0) {
        fputs("usage: records oldest|quiet|rewrite LIVE_MIB FURTHER_MIB\n", stderr);
        return 2;
    }
    uint64_t steps = strtoul(argv[3], NULL, 10) * CHAINS_PER_MIB;

    struct stall_clock stalls = {0};
    stall_tick(&stalls);
    table.chains = or_exit(calloc(table.count, sizeof(struct record *)));
    for (uint32_t i = 0; i < table.count; i++) {
        table.chains[i] = chain_new(CHAIN_LENGTH, i);
        stall_tick(&stalls);
    }

    uint64_t checksum = 0;
    for (uint64_t serial = 0; serial < steps; serial++) {
        checksum += step(&table, serial);
        stall_tick(&stalls);
    }

    for (uint32_t i = 0; i < table.count; i++)
        checksum += chain_checksum(table.chains[i]);
    print_checksum(checksum);
    stall_print(&stalls);
    return 0;
}
