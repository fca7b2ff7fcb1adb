/* Whole marks of a random graph, against a search that goes by indices. */
#include "scan/mark/mark.h"
#include "heap/os/clock.h"
#include "heap/os/sys.h"
#include "tests/unit/support/fixture.h"

enum { NODE_COUNT = 200000, ROOT_FANOUT = 50000, MOST_EDGES = 3 };

static struct node {
    void **block;
    uint32_t edges[MOST_EDGES];
    bool reachable;
} nodes[NODE_COUNT];

static void **root;
static size_t reachable_bytes;

static void model_reach(uint32_t first)
{
    static uint32_t stack[NODE_COUNT * MOST_EDGES + 1];
    size_t depth = 0;
    for (stack[depth++] = first; depth > 0;) {
        struct node *node = &nodes[stack[--depth]];
        if (node->reachable)
            continue;
        node->reachable = true;
        reachable_bytes += block_of(node->block).span->slot_bytes;
        for (size_t edge = 0; edge < MOST_EDGES; edge++)
            stack[depth++] = node->edges[edge];
    }
}

static void add_root(size_t fanout)
{
    root = take(fanout * sizeof *root);
    reachable_bytes = block_of(root).span->slot_bytes;
    for (size_t at = 0; at < fanout; at++) {
        uint32_t index = (uint32_t)random_below(NODE_COUNT);
        root[at] = nodes[index].block;
        model_reach(index);
    }
}

/* One large array leads to most of the nodes. Sparse edges make each of them matter. */
static void build_graph(void)
{
    fixture_start();
    for (size_t at = 0; at < NODE_COUNT; at++)
        nodes[at].block = take(MOST_EDGES * sizeof(void *) + random_below(at % 1000 ? 64 : 9000));
    for (uint32_t at = 0; at < NODE_COUNT; at++)
        for (size_t edge = 0; edge < MOST_EDGES; edge++) {
            nodes[at].edges[edge] = random_below(3) ? at : (uint32_t)random_below(NODE_COUNT);
            nodes[at].block[edge] = nodes[nodes[at].edges[edge]].block;
        }
    add_root(ROOT_FANOUT);
}

static void assert_marks_match_model(void)
{
    size_t count = 0;
    for (size_t at = 0; at < NODE_COUNT; at++) {
        assert_int_equal(is_marked(nodes[at].block), nodes[at].reachable);
        count += nodes[at].reachable;
    }
    assert_in_range(count, NODE_COUNT / 4, NODE_COUNT / 4 * 3);
    assert_int_equal(mark_leader.marked_bytes, reachable_bytes);
}

TEST(mark_is_the_same_on_any_number_of_threads)
{
    build_graph();
    for (size_t markers = 1; markers <= 8; markers++) {
        unmark_all();
        mark_root(root);
        drain_with(markers);
        assert_marks_match_model();
    }
}

TEST(mark_completes_with_lists_that_cannot_grow)
{
    build_graph();
    unmark_all();
    mark_leader.words.storage.limit = mark_leader.words.storage.mapped;
    mark_leader.ranges.storage.limit = mark_leader.ranges.storage.mapped;
    for (size_t markers = 1; markers <= 2; markers++) {
        unmark_all();
        mark_root(root);
        /* A word may be queued more than once, which fills the list without changing the result. */
        while (work_room(&mark_leader.words))
            marker_push(&mark_leader, &mark_leader.words, *mark_leader.words.head);
        marker_scan(&mark_leader, root, ROOT_FANOUT * sizeof *root);
        assert_true(mark_leader.overflowed);
        drain_with(markers);
        assert_marks_match_model();
    }
}

static size_t count_interruptions(size_t markers, uint64_t deadline, const bool *abandon)
{
    unmark_all();
    mark_root(root);
    size_t count = 0;
    uint64_t mask = sys_block_signals();
    while (!mark_drain((struct drain_limits){markers, deadline, abandon}))
        count++;
    sys_restore_signals(mask);
    assert_marks_match_model();
    return count;
}

TEST(mark_loses_no_work_when_it_is_cut_short)
{
    build_graph();
    assert_true(count_interruptions(1, 0, NULL) > 5);
    assert_true(count_interruptions(1, FOREVER, &(bool){true}) > 5);
}

TEST(mark_loses_no_work_when_a_team_is_cut_short)
{
    build_graph();
    for (uint64_t time = 100 * MICROSECOND; time < 5 * MILLISECOND; time += time / 2) {
        unmark_all();
        mark_root(root);
        uint64_t mask = sys_block_signals();
        while (!mark_drain((struct drain_limits){.threads = 3, .deadline = clock_now() + time}))
            continue;
        sys_restore_signals(mask);
        assert_marks_match_model();
    }
}

/* Runs of neighbours in either direction, which break at random, and have other edges too. */
static void build_lists(size_t request_bytes)
{
    for (size_t at = 0; at < NODE_COUNT; at++)
        nodes[at] = (struct node){.block = take(request_bytes)};
    int step = 1;
    for (uint32_t at = 0; at < NODE_COUNT; at++) {
        step = random_below(200) ? step : -step;
        uint32_t *edges = nodes[at].edges;
        edges[0] = edges[1] = edges[2] = at;
        size_t link = random_below(MOST_EDGES);
        if (random_below(100))
            edges[link] = (at + NODE_COUNT + (uint32_t)step) % NODE_COUNT;
        if (!random_below(100))
            edges[(link + 1) % MOST_EDGES] = (uint32_t)random_below(NODE_COUNT);
        for (size_t edge = 0; edge < MOST_EDGES; edge++)
            nodes[at].block[edge] = edges[edge] == at ? NULL : nodes[edges[edge]].block;
    }
    add_root(NODE_COUNT / 100);
}

TEST(mark_follows_runs_of_neighbours_exactly)
{
    fixture_start();
    for (size_t bytes = MOST_EDGES * sizeof(void *); bytes < 64; bytes += GRANULE_BYTES) {
        build_lists(bytes);
        for (size_t markers = 1; markers <= 2; markers++) {
            unmark_all();
            mark_root(root);
            drain_with(markers);
            assert_marks_match_model();
        }
    }
}

TEST(mark_follows_a_long_list_in_constant_space)
{
    fixture_start();
    void **last = take(sizeof *last);
    void **first = last;
    for (int count = 0; count < 1000000; count++) {
        void **node = take(sizeof *node);
        *node = first;
        first = node;
    }
    unmark_all();
    size_t stack_bytes = mark_leader.words.storage.mapped;
    mark_root(first);
    drain_with(2);
    assert_true(is_marked(last));
    assert_int_equal(mark_leader.words.storage.mapped, stack_bytes);
}
