/* Lists of a million nodes, each mapped to a new one that replaces it. A marker can follow a list
 * only one node at a time. */
#include "tests/bench/workloads/workload.h"

enum { LISTS = 2, LENGTH = 1000000, ROUNDS = 30 };

struct node {
    struct node *next;
    uint64_t key, value;
};

static struct node *push(struct node *list, uint64_t key, uint64_t value)
{
    struct node *node = or_exit(malloc(sizeof *node));
    *node = (struct node){list, key, value};
    return node;
}

/* Returns the sum of the values. */
static uint64_t list_free(struct node *node)
{
    uint64_t sum = 0;
    for (struct node *next; node != NULL; node = next) {
        next = node->next;
        sum += node->value;
        free(node);
    }
    return sum;
}

int main(void)
{
    static struct node *lists[LISTS];
    for (unsigned i = 0; i < LISTS * LENGTH; i++)
        lists[i / LENGTH] = push(lists[i / LENGTH], i, random_below(1000));

    uint64_t checksum = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        struct node **list = &lists[round % LISTS];
        struct node *mapped = NULL;
        for (const struct node *node = *list; node != NULL; node = node->next)
            mapped = push(mapped, node->key, node->value + node->key % 7);
        checksum += list_free(*list);
        *list = mapped;
    }
    print_checksum(checksum);
    return 0;
}
