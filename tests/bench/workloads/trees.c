/* Short-lived binary trees of several depths beside a long-lived one of 32 MiB. */
#include "tests/bench/workloads/workload.h"

enum { KEPT_DEPTH = 19, DEEPEST = 16, NODES_PER_DEPTH = 1 << 22 };

struct node {
    struct node *left, *right;
    uint64_t value;
};

static struct node *tree_new(unsigned depth, uint64_t value)
{
    struct node *node = or_exit(malloc(sizeof *node));
    node->value = value;
    node->left = depth > 0 ? tree_new(depth - 1, 2 * value) : NULL;
    node->right = depth > 0 ? tree_new(depth - 1, 2 * value + 1) : NULL;
    return node;
}

/* Returns the sum of the values. */
static uint64_t tree_free(struct node *node)
{
    uint64_t sum = node->value;
    if (node->left != NULL)
        sum += tree_free(node->left) + tree_free(node->right);
    free(node);
    return sum;
}

int main(void)
{
    struct node *kept = tree_new(KEPT_DEPTH, 1);
    uint64_t checksum = 0;
    for (unsigned depth = 4; depth <= DEEPEST; depth += 2)
        for (unsigned i = 0; i < (unsigned)NODES_PER_DEPTH >> (depth + 1); i++)
            checksum += tree_free(tree_new(depth, i));
    print_checksum(checksum + tree_free(kept));
    return 0;
}
