/* Short-lived binary trees of several depths beside a long-lived one, by default of 32 MiB.
 *
 *   trees [KEPT_DEPTH [NODES_PER_DEPTH]] */
#include "tests/bench/workloads/workload.h"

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

int main(int argc, char **argv)
{
    unsigned kept_depth = number_given(argc, argv, 1, 19);
    unsigned nodes_per_depth = number_given(argc, argv, 2, 1 << 22);
    struct node *kept = tree_new(kept_depth, 1);
    uint64_t checksum = 0;
    for (unsigned depth = 4; depth + 3 <= kept_depth; depth += 2)
        for (unsigned i = 0; i < nodes_per_depth >> (depth + 1); i++)
            checksum += tree_free(tree_new(depth, i));
    print_checksum(checksum + tree_free(kept));
    return 0;
}
