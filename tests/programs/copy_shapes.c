/* Keeps changing a tree, a list or a graph amid garbage. Prints a checksum that depends on no
 * address, and then how often a node was found at a new one. */
#include "tests/support/case.h"

enum { EDGES = 3, STEPS = 400000, KEYS = 50000, WALK = 6 };

struct node {
    struct node *edges[EDGES];
    uint64_t key;
    uintptr_t last_address; /* inverted, so that it pins nothing */
};

static struct node *root;
static uint64_t random_state = 1;
static uint64_t checksum;
static long moves;

static struct node *node_new(uint64_t key)
{
    keep(malloc(sizeof(struct node) + key % 200));
    struct node *node = calloc(1, sizeof *node + key % 3 * 40);
    node->key = key;
    node->last_address = ~(uintptr_t)node;
    return node;
}

static struct node *visit(struct node *node)
{
    checksum = checksum * 31 + node->key;
    moves += node->last_address != ~(uintptr_t)node;
    node->last_address = ~(uintptr_t)node;
    return node;
}

/* A search tree, in which a key that is found gets a new node. */
static void tree(void)
{
    uint64_t key = next_random(&random_state) % KEYS;
    struct node **link = &root;
    while (*link && visit(*link)->key != key)
        link = &(*link)->edges[key > (*link)->key];
    struct node *node = node_new(key);
    if (*link)
        memcpy(node->edges, (*link)->edges, sizeof node->edges);
    free(*link);
    *link = node;
}

/* A ring, linked both ways, that is walked while nodes come and go. */
static void list(void)
{
    for (int i = 0; i < WALK; i++)
        root = visit(root->edges[0] ? root->edges[0] : root);
    struct node *node = node_new(next_random(&random_state));
    struct node *next = root->edges[0] ? root->edges[0] : root;
    if (node->key % 8 && next != root && next->edges[0] != root)
        next = next->edges[0];
    root->edges[0] = next->edges[1] = node;
    node->edges[0] = next;
    node->edges[1] = root;
}

/* The ring, with an edge from each new node to one that is far away, and one back. */
static void graph(void)
{
    list();
    struct node *far = root;
    for (int i = 0; i < WALK; i++) {
        struct node *next = far->edges[next_random(&random_state) % EDGES];
        far = visit(next ? next : far);
    }
    root->edges[0]->edges[2] = far->edges[2] ? far->edges[2] : far;
    far->edges[2] = root->edges[0];
}

static const struct variant variants[] = {ROW(tree), ROW(list), ROW(graph)};

int main(int argc, char **argv)
{
    const struct variant *variant = CHOOSE(variants, argv);
    root = node_new(KEYS / 2);
    for (int step = 0; step < STEPS; step++)
        variant->run();
    printf("%lu %ld\n", checksum, moves);
}
