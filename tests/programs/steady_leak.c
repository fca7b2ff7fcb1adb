/* Leaks hundreds of megabytes, in one of many shapes, beside a small live heap. */
#include "tests/support/case.h"

#define TOTAL (400 * MB)

static void *written(size_t size)
{
    void *block = malloc(size);
    expect(block != NULL);
    return memset(block, 0xdb, size);
}

static void leak_size(size_t size, size_t total)
{
    for (size_t done = 0; done < total; done += size + 16)
        keep(written(size));
}

static void empty(void)
{
    leak_size(0, TOTAL / 2);
}

static void tiny(void)
{
    leak_size(8, TOTAL);
}

static void medium(void)
{
    leak_size(3000, TOTAL);
}

static void large(void)
{
    leak_size(200000, TOTAL);
}

static void huge(void)
{
    leak_size(2 * MB, TOTAL);
}

static void leak_mixed(uint64_t random, size_t total)
{
    for (size_t done = 0, size; done < total; done += size) {
        size = 1 + next_random(&random) % ((size_t)16 << next_random(&random) % 14);
        keep(written(size));
    }
}

static void mixed(void)
{
    leak_mixed(1, TOTAL);
}

/* One size after another, so that memory must pass between size classes. */
static void shifting(void)
{
    for (size_t size = 16; size < 100000; size += size / 4)
        leak_size(size, 10 * MB);
}

static void rings(void)
{
    for (size_t done = 0; done < TOTAL; done += 6400) {
        void **first = written(64), **last = first;
        for (int i = 1; i < 100; i++)
            last = *last = written(64);
        *last = first;
    }
}

/* Only one word is written, and it may point to the block before. Whatever a reused block
 * still holds must not chain the garbage together. */
static void uninitialised(void)
{
    static void **recent[64];
    for (size_t i = 0; i < TOTAL / 128; i++) {
        void **block = malloc(120);
        expect(block != NULL);
        block[1 + i % 13] = i % 8 ? recent[(i - 1) % 64] : NULL;
        recent[i % 64] = block;
    }
    keep(recent);
}

static void zeroed(void)
{
    for (size_t done = 0; done < TOTAL; done += 5000)
        fill(calloc(50, 100), 5000, 0);
}

static void aligned(void)
{
    for (size_t done = 0, i = 0; done < TOTAL; done += PAGE, i++)
        fill(aligned_alloc((size_t)64 << i % 10, PAGE), PAGE, 0);
}

static void grown(void)
{
    for (size_t done = 0; done < TOTAL; done += 100000) {
        char *block = NULL;
        for (size_t size = 10; size <= 100000; size *= 10)
            block = fill(realloc(block, size), size, 0);
    }
}

static void inside_libc(void)
{
    for (size_t done = 0; done < TOTAL / 2; done += 250) {
        char *text;
        expect(asprintf(&text, "%100zu", done) == 100);
        keep(strdup(text));
    }
}

/* Nine blocks in ten are freed, so the leaks are spread thinly over the heap. */
static void among_frees(void)
{
    static void *window[1000];
    for (size_t i = 0; i < 2 * TOTAL / 200; i++) {
        if (i % 10 != i / COUNT(window) % 10)
            free(window[i % COUNT(window)]);
        window[i % COUNT(window)] = written(200);
    }
}

/* Each block stays in use for long enough to survive a collection. */
static void after_a_while(void)
{
    static void *window[2000];
    for (size_t i = 0; i < TOTAL / 500; i++)
        window[i % COUNT(window)] = written(500);
    keep(window);
}

/* Each node points to the next newer one, so one stale pointer would keep all that follow. */
static struct node {
    struct node *next;
    long serial;
    char payload[32];
} * oldest, *newest;

APART void enqueue(long serial)
{
    struct node *node = written(sizeof *node);
    *node = (struct node){.serial = serial};
    newest = *(newest ? &newest->next : &oldest) = node;
}

APART void leave_address_in_dead_stack(void)
{
    void *frame[256] = {oldest};
    keep(frame);
}

static void run_queue(void (*after_first)(void))
{
    enum { LENGTH = 32768 };
    enqueue(0);
    if (after_first)
        after_first();
    for (long serial = 1; serial < (long)(TOTAL / sizeof *oldest); serial++) {
        enqueue(serial);
        if (serial >= LENGTH) {
            expect(oldest->serial == serial - LENGTH);
            oldest = oldest->next;
        }
    }
}

static void linked_queue(void)
{
    run_queue(NULL);
}

static void linked_queue_in_dead_stack(void)
{
    run_queue(leave_address_in_dead_stack);
}

static void *leak_share(void *count)
{
    leak_mixed(gettid(), TOTAL / (uintptr_t)count);
    return NULL;
}

static void four_threads(void)
{
    pthread_t threads[4];
    for (int i = 0; i < COUNT(threads); i++)
        threads[i] = start(leak_share, (void *)4);
    for (int i = 0; i < COUNT(threads); i++)
        join(threads[i]);
}

static void short_lived_threads(void)
{
    for (int i = 0; i < 4000; i++)
        join(start(leak_share, (void *)4000));
}

static int queue[2];

static void *produce(void *unused)
{
    for (size_t done = 0; done < TOTAL; done += 10000) {
        void *block = written(10000);
        expect(write(queue[1], &block, sizeof block) == sizeof block);
        if (done % 500000 == 0)
            meet();
    }
    close(queue[1]);
    return unused;
}

/* One thread allocates, and another forgets to free. */
static void handed_over(void)
{
    expect(pipe(queue) == 0);
    gather(2);
    pthread_t producer = start(produce, NULL);
    void *block;
    for (int count = 0; read(queue[0], &block, sizeof block) > 0; count++)
        if (count % 50 == 0)
            meet();
    join(producer);
}

/* Each thread leaks a little and then idles, owning the memory that its leaks are in. */
static void *leak_then_idle(void *unused)
{
    leak_size(1000, 4 * MB);
    scrub();
    meet();
    pause();
    return unused;
}

static void idle_threads(void)
{
    gather(2);
    for (int i = 0; i < 50; i++) {
        start(leak_then_idle, NULL);
        meet();
    }
}

static const struct variant shapes[] = {
    ROW(empty),
    ROW(tiny),
    ROW(medium),
    ROW(large),
    ROW(huge),
    ROW(mixed),
    ROW(shifting),
    ROW(rings),
    ROW(uninitialised),
    ROW(zeroed),
    ROW(aligned),
    ROW(grown),
    ROW(inside_libc),
    ROW(among_frees),
    ROW(after_a_while),
    ROW(linked_queue),
    ROW(linked_queue_in_dead_stack),
    ROW(four_threads),
    ROW(short_lived_threads),
    ROW(handed_over),
    ROW(idle_threads),
};

int main(int argc, char **argv)
{
    static void *slots[2 * SIZE_KINDS];
    const struct variant *shape = CHOOSE(shapes, argv);
    make_all(slots, COUNT(slots));
    shape->run();
    check_all(slots, COUNT(slots));
}
