/* Blocks whose kind of leak is known. test_kinds.py has the answers. */
#include "tests/leaks/programs/rows.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>

static void *volatile root;
static __thread void *volatile thread_root;
static volatile int ready;

static void **chain(size_t length, size_t bytes)
{
    void **head = NULL;
    while (length--) {
        void **node = malloc(bytes);
        *node = head;
        head = node;
    }
    return head;
}

static void nothing(void)
{
    free(malloc(100));
}

static void one_block(void)
{
    lose(13);
}

static void empty_block(void)
{
    lose(0);
}

static void large_block(void)
{
    lose(5000001);
}

static void every_allocator(void)
{
    void *block = NULL;
    USE(calloc(3, 7));
    USE(realloc(realloc(NULL, 5), 300));
    USE(realloc(malloc(4010), 4000));
    USE(aligned_alloc(4096, 50000));
    REQUIRE(posix_memalign(&block, 64, 600000) == 0);
}

static void list(void)
{
    USE(chain(10, 24));
}

static void long_list(void)
{
    USE(chain(3000000, 8));
}

static void ring(void)
{
    void **head = chain(5, 32);
    void **last = head;
    while (*last)
        last = *last;
    *last = head;
    USE(head);
}

static void self_reference(void)
{
    void **block = malloc(16);
    *block = block;
    USE(block);
}

static void global(void)
{
    root = chain(10, 24);
}

static void thread_local_storage(void)
{
    thread_root = malloc(40);
}

static void mapping(void)
{
    void **page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    page[7] = malloc(40);
}

static void interior(void)
{
    root = (char *)chain(3, 64) + 20;
}

static void past_the_end(void)
{
    char *block = malloc(20);
    root = block + 20;
}

static void unaligned(void)
{
    static char bytes[24] __attribute__((aligned(8)));
    void *block = malloc(48);
    memcpy(bytes + 3, &block, sizeof block);
    USE(bytes);
}

static void length_prefix(void)
{
    uint64_t *block = malloc(108);
    block[0] = 100;
    root = block + 1;
}

static void pointer_in_freed_block(void)
{
    void *volatile *holder = malloc(64);
    holder[3] = malloc(77);
    free((void *)holder);
    root = malloc(64);
}

static void pointer_cut_off_by_realloc(void)
{
    void **holder = malloc(120);
    holder[14] = malloc(77);
    root = realloc(holder, 112);
}

static void usable_size(void)
{
    void **holder = malloc(17);
    holder[malloc_usable_size(holder) / sizeof *holder - 1] = malloc(77);
    root = holder;
}

static NOINLINE void litter_stack(size_t bytes)
{
    void *volatile copies[512];
    copies[0] = malloc(bytes);
    for (size_t index = 1; index < 512; index++)
        copies[index] = copies[0];
}

static void dead_stack(void)
{
    litter_stack(55);
}

static void live_stack(void)
{
    void *volatile block = malloc(55);
    USE(&block);
    exit(0);
}

static void *litter_and_end(void *argument)
{
    USE(argument);
    litter_stack(55);
    thread_root = malloc(11);
    return NULL;
}

static void ended_thread(void)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, litter_and_end, malloc(100)) == 0);
    pthread_join(thread, NULL);
}

static void *hold_and_wait(void *spin)
{
    void *block = malloc(66);
    for (ready = 1;;) {
        if (!spin)
            pause();
        USE(block);
    }
    return NULL;
}

static void start_holder(void *spin)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, hold_and_wait, spin) == 0);
    while (!ready)
        usleep(1000);
}

static void waiting_thread(void)
{
    start_holder(NULL);
}

static void running_thread(void)
{
    start_holder((void *)1);
}

static void *lose_and_sleep(void *unused)
{
    ready = 1;
    lose(66);
    sleep(100);
    return unused;
}

static void lost_by_a_waiting_thread(void)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, lose_and_sleep, NULL) == 0);
    while (!ready)
        usleep(1000);
    usleep(200000);
}

static void untouched_gigabytes(void)
{
    void **table = calloc(4, (size_t)1 << 30);
    REQUIRE(table);
    table[400000000] = malloc(10);
    root = table;
    lose(9);
}

/* A collector would reuse these blocks, and the hidden one with them. */
static void nothing_is_reclaimed(void)
{
    char *block = malloc(1000);
    memset(block, 'x', 1000);
    volatile uintptr_t hidden = ~(uintptr_t)block;
    for (size_t count = 0; count < 100000; count++)
        USE(memset(malloc(1000), 'y', 1000));
    REQUIRE(((char *)~hidden)[999] == 'x');
    free((char *)~hidden);
}

RUN_ROW(ROW(nothing), ROW(one_block), ROW(empty_block), ROW(large_block), ROW(every_allocator),
        ROW(list), ROW(long_list), ROW(ring), ROW(self_reference), ROW(global),
        ROW(thread_local_storage), ROW(mapping), ROW(interior), ROW(past_the_end), ROW(unaligned),
        ROW(length_prefix), ROW(pointer_in_freed_block), ROW(pointer_cut_off_by_realloc),
        ROW(usable_size), ROW(dead_stack), ROW(live_stack), ROW(ended_thread), ROW(waiting_thread),
        ROW(running_thread), ROW(lost_by_a_waiting_thread), ROW(untouched_gigabytes),
        ROW(nothing_is_reclaimed))
