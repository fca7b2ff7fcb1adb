/* usage: mutator SEED SECONDS
 *
 * Threads take turns at rewriting a few random graphs, and compare them with shadow models. A
 * shadow names blocks by number and holds no address, so it keeps nothing alive. Each graph has
 * its own generator: a seed fixes what happens to it, whichever threads do the work. */
#include "tests/support/case.h"

#include <malloc.h>

enum { GRAPHS = 6, THREADS = 4, ROOTS = 128, MAX_EDGES = 4, NODES = 8192, STEPS_PER_TURN = 200 };
enum { NO_NODE, WORD = sizeof(uintptr_t) };

/* The real word is the target's address plus `disguise`, or 0. */
struct shadow_edge {
    int target;
    uintptr_t disguise;
};

/* The real block is the pattern of `serial`, followed by the words of its edges. */
struct shadow_node {
    size_t pattern_bytes;
    int serial;
    int edge_count;
    int references; /* never fewer than the reachable edges that lead here */
    unsigned last_audit;
    struct shadow_edge edges[MAX_EDGES];
};

struct graph {
    pthread_mutex_t lock;
    uint64_t random;
    uintptr_t *resting_roots; /* where the real roots are between turns */
    char *roots;              /* where they are during one */
    struct shadow_edge root_edges[ROOTS];
    struct shadow_node nodes[NODES];
    int unused[NODES], unused_count;
    int serial;
    unsigned audits;
};

/* An edge, as its real word and its shadow. */
struct edge {
    char *word;
    struct shadow_edge *shadow;
};

static struct graph graphs[GRAPHS];
static _Atomic long blocks_checked;
static long end_ms;

static unsigned below(struct graph *graph, size_t limit)
{
    return next_random(&graph->random) % limit;
}

/* ---- Edges */

static char *follow(struct edge edge)
{
    uintptr_t word;
    memcpy(&word, edge.word, WORD);
    if (!word != (edge.shadow->target == NO_NODE))
        fail("an edge to node %d holds %#lx", edge.shadow->target, word);
    return (char *)(word - edge.shadow->disguise);
}

static uintptr_t random_disguise(struct graph *graph, const struct shadow_node *node)
{
    size_t size = node->pattern_bytes + node->edge_count * WORD;
    switch (below(graph, 12)) {
    case 0:
        return below(graph, size);
    case 1:
        return size;
    case 2:
        return -(uintptr_t)(1 + below(graph, 8));
    case 3:
        return (uintptr_t)below(graph, 1 << 17) << 47;
    default:
        return 0;
    }
}

/* Overwrites the edge without counting the loss of its old target. */
static void point(struct graph *graph, struct edge edge, int target, const char *block)
{
    struct shadow_node *node = &graph->nodes[target];
    *edge.shadow = (struct shadow_edge){target, target ? random_disguise(graph, node) : 0};
    uintptr_t word = (uintptr_t)block + edge.shadow->disguise;
    memcpy(edge.word, &word, WORD);
    node->references++;
}

static struct edge root_edge(struct graph *graph, int index)
{
    return (struct edge){graph->roots + index * WORD, &graph->root_edges[index]};
}

static struct edge node_edge(struct shadow_node *node, char *block, int index)
{
    return (struct edge){block + node->pattern_bytes + index * WORD, &node->edges[index]};
}

static struct edge random_edge(struct graph *graph)
{
    struct edge edge = root_edge(graph, below(graph, ROOTS));
    for (int hops = below(graph, 40); hops > 0 && edge.shadow->target; hops--) {
        struct shadow_node *node = &graph->nodes[edge.shadow->target];
        char *block = follow(edge);
        verify(block, WORD, node->serial);
        edge = node_edge(node, block, below(graph, node->edge_count));
    }
    return edge;
}

/* ---- Audits */

static void audit_from(struct graph *graph, struct edge edge)
{
    struct shadow_node *node = &graph->nodes[edge.shadow->target];
    char *block = follow(edge);
    if (!block)
        return;
    if (node->last_audit == graph->audits) {
        node->references++;
        verify(block, WORD, node->serial);
        return;
    }
    node->last_audit = graph->audits;
    node->references = 1;
    verify(block, node->pattern_bytes, node->serial);
    for (int i = 0; i < node->edge_count; i++)
        audit_from(graph, node_edge(node, block, i));
}

/* Checks every reachable block, and takes back the numbers of the rest. */
static void audit(struct graph *graph)
{
    graph->audits++;
    for (int i = 0; i < ROOTS; i++)
        audit_from(graph, root_edge(graph, i));
    graph->unused_count = 0;
    for (int id = NO_NODE + 1; id < NODES; id++)
        if (graph->nodes[id].last_audit != graph->audits)
            graph->unused[graph->unused_count++] = id;
    blocks_checked += NODES - 1 - graph->unused_count;
}

/* ---- Changes */

static size_t random_pattern_bytes(struct graph *graph)
{
    size_t bytes = WORD + below(graph, (size_t)16 << below(graph, below(graph, 64) ? 7 : 16));
    return below(graph, 8) ? bytes / WORD * WORD : bytes;
}

static char *allocate(struct graph *graph, size_t size)
{
    switch (below(graph, 8)) {
    case 0:
        return calloc(1, size);
    case 1:
        return memalign((size_t)32 << below(graph, 8), size);
    default:
        return malloc(size);
    }
}

/* Puts a new block between the edge and its target. */
static void insert(struct graph *graph, struct edge edge)
{
    int id = graph->unused[--graph->unused_count], old = edge.shadow->target;
    struct shadow_node *node = &graph->nodes[id];
    *node = (struct shadow_node){.serial = graph->serial = (graph->serial + 1) % (1 << 30)};
    node->pattern_bytes = random_pattern_bytes(graph);
    node->edge_count = 1 + below(graph, MAX_EDGES);
    char *block = allocate(graph, node->pattern_bytes + node->edge_count * WORD);
    fill(block, node->pattern_bytes, node->serial);
    memset(block + node->pattern_bytes, 0, node->edge_count * WORD);
    point(graph, node_edge(node, block, 0), old, follow(edge));
    graph->nodes[old].references--;
    point(graph, edge, id, block);
}

/* The old target is freed or leaked if this was the last edge to it. */
static void redirect(struct graph *graph, struct edge edge, int target, char *block)
{
    struct shadow_node *old = &graph->nodes[edge.shadow->target];
    char *old_block = follow(edge);
    point(graph, edge, target, block);
    if (--old->references == 0 && old_block && below(graph, 2)) {
        verify(old_block, old->pattern_bytes, old->serial);
        free(old_block);
    }
}

static void resize(struct graph *graph, struct edge edge)
{
    int id = edge.shadow->target;
    struct shadow_node *node = &graph->nodes[id];
    if (id == NO_NODE || node->references != 1)
        return;
    char *block = follow(edge), words[MAX_EDGES * WORD];
    size_t bytes = random_pattern_bytes(graph), edge_bytes = node->edge_count * WORD;
    memcpy(words, block + node->pattern_bytes, edge_bytes);
    block = realloc(block, bytes + edge_bytes);
    verify(block, bytes < node->pattern_bytes ? bytes : node->pattern_bytes, node->serial);
    fill(block, node->pattern_bytes = bytes, node->serial);
    memcpy(block + bytes, words, edge_bytes);
    node->references--;
    point(graph, edge, id, block);
}

static void step(struct graph *graph)
{
    if (graph->unused_count == 0)
        audit(graph);
    while (graph->unused_count == 0 || (graph->unused_count < NODES / 4 && !below(graph, NODES))) {
        for (int i = 0; i < ROOTS / 4; i++)
            redirect(graph, root_edge(graph, below(graph, ROOTS)), NO_NODE, NULL);
        audit(graph);
    }
    struct edge edge = random_edge(graph);
    unsigned choice = below(graph, 16);
    if (choice < 11) {
        insert(graph, edge);
    } else if (choice < 13) {
        resize(graph, edge);
    } else {
        struct edge other = random_edge(graph);
        redirect(graph, edge, other.shadow->target, follow(other));
    }
}

/* ---- Threads */

static void audit_in_child(struct graph *graph)
{
    pid_t child = fork();
    if (child == 0) {
        for (int i = 0; i < STEPS_PER_TURN; i++)
            step(graph);
        audit(graph);
        _exit(0);
    }
    reap(child);
}

static void take_turn(struct graph *graph, uint64_t *random)
{
    static _Thread_local uintptr_t in_tls[ROOTS];
    uintptr_t on_stack[ROOTS];
    graph->roots =
        memcpy(next_random(random) % 2 ? on_stack : in_tls, graph->resting_roots, sizeof on_stack);
    explicit_bzero(graph->resting_roots, sizeof on_stack);
    for (int i = 0; i < STEPS_PER_TURN; i++)
        step(graph);
    if (next_random(random) % 8 == 0)
        expect(usleep(200) == 0);
    if (next_random(random) % 256 == 0)
        audit_in_child(graph);
    memcpy(graph->resting_roots, graph->roots, sizeof on_stack);
    explicit_bzero(graph->roots, sizeof on_stack);
    graph->roots = (char *)graph->resting_roots;
}

static void *work_briefly(void *random)
{
    for (int turns = 0; turns < 50 && now_ms() < end_ms; turns++) {
        struct graph *graph = &graphs[next_random(random) % GRAPHS];
        pthread_mutex_lock(&graph->lock);
        take_turn(graph, random);
        pthread_mutex_unlock(&graph->lock);
    }
    return NULL;
}

static void *keep_one_worker(void *seed)
{
    uint64_t random = (uintptr_t)seed;
    while (now_ms() < end_ms)
        join(start(work_briefly, &random));
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        fail("usage: mutator SEED SECONDS");
    uint64_t random = strtoull(argv[1], NULL, 10);
    end_ms = now_ms() + atol(argv[2]) * 1000;
    for (int i = 0; i < GRAPHS; i++) {
        void *roots = i % 2 ? calloc(ROOTS, WORD) : map(PAGE, MAP_PRIVATE);
        pthread_mutex_init(&graphs[i].lock, NULL);
        graphs[i].random = next_random(&random);
        graphs[i].resting_roots = roots;
        graphs[i].roots = roots;
    }
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = start(keep_one_worker, (void *)next_random(&random));
    for (int i = 0; i < THREADS; i++)
        join(threads[i]);
    for (int i = 0; i < GRAPHS; i++)
        audit(&graphs[i]);
    printf("%ld blocks checked\n", blocks_checked);
}
