/* Programs for `dustpan assess` to judge. Each checks its own data, and prints a checksum. */
#include "tests/support/case.h"

#include <inttypes.h>

enum { HIDDEN = 2000, ROUNDS = 40, LIST_LENGTH = 10000, BLOCK_BYTES = 100 };

#define MASK ((uintptr_t)0x5a5a5a5a5a5a5a5a)

struct node {
    struct node *next;
    struct node *previous;
    uint64_t value;
};

static uint64_t checksum;

APART struct node *ordinary_node(void)
{
    return calloc(1, sizeof(struct node));
}

/* Lists that live for a while and are then freed, by a program with nothing to hide. */
APART void work_on_lists(int rounds, bool doubly_linked)
{
    for (int round = 0; round < rounds; round++) {
        struct node *head = NULL;
        for (uint64_t value = 0; value < LIST_LENGTH; value++) {
            struct node *node = ordinary_node();
            *node = (struct node){head, NULL, value};
            if (head && doubly_linked)
                head->previous = node;
            head = node;
        }
        for (struct node *next; head; head = next) {
            next = head->next;
            checksum += head->value;
            free(head);
        }
    }
}

static void work(void)
{
    scrub();
    work_on_lists(ROUNDS, false);
}

APART void *secret_block(int id)
{
    void *block = fill(malloc(BLOCK_BYTES), BLOCK_BYTES, id);
    keep(block);
    return block;
}

APART void discard_secret(void *block, int id)
{
    verify(block, BLOCK_BYTES, id);
    free(block);
    checksum += (uint64_t)id;
}

/* ---- Hidden pointers */

APART uintptr_t build_xor_list(void)
{
    uintptr_t previous = 0;
    for (int id = 0; id < HIDDEN; id++) {
        uintptr_t *node = secret_block(id);
        node[0] = previous ^ MASK;
        node[1] = (uintptr_t)id;
        if (previous)
            *(uintptr_t *)previous ^= (uintptr_t)node;
        previous = (uintptr_t)node;
    }
    return previous;
}

APART void discard_xor_list(uintptr_t node)
{
    uintptr_t from = 0;
    for (int id = HIDDEN; id-- > 0;) {
        uintptr_t next = *(uintptr_t *)node ^ MASK ^ from;
        expect(((uintptr_t *)node)[1] == (uintptr_t)id);
        free((void *)node);
        from = node;
        node = next;
    }
}

static void xor_list(void)
{
    uintptr_t tail = build_xor_list();
    work();
    discard_xor_list(tail);
}

/* It frees the list at once, with no allocation between that could set off a collection. */
static void xor_list_alone(void)
{
    discard_xor_list(build_xor_list());
}

static void offsets(void)
{
    static volatile int32_t table[HIDDEN];
    char *base = malloc(1);
    for (int id = 0; id < HIDDEN; id++)
        table[id] = (int32_t)((uintptr_t)secret_block(id) - (uintptr_t)base);
    work();
    for (int id = 0; id < HIDDEN; id++)
        discard_secret((void *)((uintptr_t)base + (uintptr_t)(intptr_t)table[id]), id);
    free(base);
}

static void text(void)
{
    static char table[HIDDEN][20];
    for (int id = 0; id < HIDDEN; id++)
        snprintf(table[id], sizeof *table, "%" PRIxPTR, (uintptr_t)secret_block(id));
    work();
    for (int id = 0; id < HIDDEN; id++)
        discard_secret((void *)strtoull(table[id], NULL, 16), id);
}

static void halves(void)
{
    static volatile uint32_t low[HIDDEN], high[HIDDEN];
    for (int id = 0; id < HIDDEN; id++) {
        uintptr_t address = (uintptr_t)secret_block(id);
        low[id] = (uint32_t)address;
        high[id] = (uint32_t)(address >> 32);
    }
    work();
    for (int id = 0; id < HIDDEN; id++)
        discard_secret((void *)((uintptr_t)high[id] << 32 | low[id]), id);
}

static volatile uintptr_t masked[HIDDEN];

static void hide_by_mask(void)
{
    for (int id = 0; id < HIDDEN; id++)
        masked[id] = (uintptr_t)secret_block(id) ^ MASK;
    work();
}

static void *unmasked(int id)
{
    return (void *)(masked[id] ^ MASK);
}

static void only_writes(void)
{
    hide_by_mask();
    for (int id = 0; id < HIDDEN; id++) {
        verify(unmasked(id), BLOCK_BYTES, id);
        ((char *)unmasked(id))[BLOCK_BYTES - 1]++;
    }
}

APART void grow_secret(int id)
{
    verify(realloc(unmasked(id), 2 * (size_t)BLOCK_BYTES), BLOCK_BYTES, id);
}

static void only_resizes(void)
{
    hide_by_mask();
    for (int id = 0; id < HIDDEN; id++)
        grow_secret(id);
}

static void *volatile in_view;

static void reappears_often(void)
{
    hide_by_mask();
    for (int id = 0; id < 4 * ROUNDS; id++) {
        verify(in_view = unmasked(id), BLOCK_BYTES, id);
        work_on_lists(2, false);
    }
}

static void reappears_once(void)
{
    hide_by_mask();
    in_view = unmasked(0);
    work();
}

/* The pointer is in plain sight again by the time of the free. */
static void reappears_then_freed(void)
{
    reappears_once();
    discard_secret(in_view, 0);
}

static void hides_while_asleep(void)
{
    work();
    masked[0] = (uintptr_t)secret_block(0) ^ MASK;
    scrub();
    nap(1000);
    discard_secret(unmasked(0), 0);
}

static void writes_beside_a_lock(void)
{
    /* Locking is a privilege, and the case stands without it. */
    (void)mlock(in_view = secret_block(0), 1);
    only_writes();
}

static void hides_before_exec(void)
{
    halves();
    execl("/proc/self/exe", "assessed", "work", NULL);
}

static void *hide_in_thread(void *unused)
{
    text();
    return unused;
}

static void in_a_thread(void)
{
    pthread_t thread = start(hide_in_thread, NULL);
    work_on_lists(ROUNDS, false);
    join(thread);
    checksum = 0;
}

/* ---- Nothing hidden */

static void barely_allocates(void)
{
    discard_secret(secret_block(1), 1);
}

static void never_frees(void)
{
    for (int id = 0; id < 100 * HIDDEN; id++)
        secret_block(id);
}

static void leaks(void)
{
    for (int id = 0; id < HIDDEN; id++)
        secret_block(id);
    work();
}

static void cycles(void)
{
    work_on_lists(4 * ROUNDS, true);
}

static void *volatile stale_table[HIDDEN];

static void free_and_remember(void)
{
    for (int id = 0; id < HIDDEN; id++)
        stale_table[id] = secret_block(id);
    for (int id = 0; id < HIDDEN; id++)
        discard_secret(stale_table[id], id);
}

static void retains(void)
{
    free_and_remember();
    work();
    for (int id = 0; id < HIDDEN; id++)
        verify(stale_table[id], BLOCK_BYTES, id);
}

/* The only plain pointers are in a freed table that a stale pointer keeps. */
static void sheltered_by_freed(void)
{
    void **table = in_view = malloc(HIDDEN * sizeof *table);
    for (int id = 0; id < HIDDEN; id++)
        masked[id] = (uintptr_t)(table[id] = secret_block(id)) ^ MASK;
    keep(table);
    free(table);
    work();
    for (int id = 0; id < HIDDEN; id++)
        discard_secret(unmasked(id), id);
}

static void untouched_gigabytes(void)
{
    in_view = calloc(4096, MB);
    work();
    checksum = status_bytes("VmPTE");
}

static void misuses_freed(void)
{
    free_and_remember();
    ++*(char *)stale_table[0];
    free(stale_table[1]);
    memset((void *)stale_table, 0, sizeof stale_table);
    work();
}

/* Each freed block points to the next, so the first keeps them all. */
static void retains_without_bound(void)
{
    void **last = in_view = calloc(1, sizeof *last);
    for (int count = 0; count < 60000; count++) {
        void **next = *last = calloc(1, 64 << 10);
        free(last);
        last = next;
    }
}

static void carve(char *pool, size_t bytes)
{
    struct node *head = NULL;
    for (struct node *node = (struct node *)pool; (char *)(node + 1) < pool + bytes; node += 4) {
        node->next = head;
        head = node;
    }
    in_view = head;
    work_on_lists(8 * ROUNDS, false);
}

static void mapped_pool(void)
{
    carve((char *)map(32 * MB, MAP_PRIVATE), 32 * MB);
}

static void allocated_pool(void)
{
    carve(malloc(32 * MB), 32 * MB);
}

static void big_array(void)
{
    in_view = memset(malloc(32 * MB), 1, 32 * MB);
    work();
}

static const struct variant rows[] = {
    ROW(work),
    ROW(xor_list),
    ROW(xor_list_alone),
    ROW(offsets),
    ROW(text),
    ROW(halves),
    ROW(only_writes),
    ROW(only_resizes),
    ROW(reappears_often),
    ROW(reappears_once),
    ROW(reappears_then_freed),
    ROW(in_a_thread),
    ROW(barely_allocates),
    ROW(never_frees),
    ROW(leaks),
    ROW(cycles),
    ROW(retains),
    ROW(misuses_freed),
    ROW(retains_without_bound),
    ROW(mapped_pool),
    ROW(allocated_pool),
    ROW(big_array),
    ROW(hides_while_asleep),
    ROW(writes_beside_a_lock),
    ROW(hides_before_exec),
    ROW(sheltered_by_freed),
    ROW(untouched_gigabytes),
};

int main(int count, char **arguments)
{
    CHOOSE(rows, arguments)->run();
    printf("%" PRIu64 "\n", checksum);
    return 0;
}
