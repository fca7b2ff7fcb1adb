/* Misuses free or realloc, after printing the pointer that the diagnosis should name. */
#include "tests/support/case.h"

enum { SMALL = 100, LARGE = 300000 };

APART void *announced(void *pointer)
{
    dprintf(STDOUT_FILENO, "%p\n", pointer);
    return pointer;
}

APART void *release(void *block)
{
    free(block);
    return NULL;
}

static void free_twice(size_t size)
{
    keep(malloc(size));
    void *block = announced(malloc(size));
    keep(malloc(size));
    release(block);
    release(block);
}

static void double_small(void)
{
    free_twice(SMALL);
}

static void double_large(void)
{
    free_twice(LARGE);
}

static void double_huge(void)
{
    free_twice(64 * MB);
}

static void double_much_later(void)
{
    static void *blocks[10000];
    for (int i = 0; i < COUNT(blocks); i++)
        blocks[i] = malloc(SMALL);
    announced(blocks[5000]);
    for (int i = 0; i < COUNT(blocks); i += 2)
        release(blocks[i]);
    release(blocks[5000]);
}

/* Threads are started first, so that nothing they allocate can reuse the block. */
static void *release_in_turn(void *block)
{
    meet();
    release(block);
    meet();
    return NULL;
}

static void double_across(bool owner_first)
{
    void *block = announced(malloc(SMALL));
    gather(2);
    start(release_in_turn, block);
    if (owner_first)
        release(block);
    meet();
    meet();
    if (!owner_first)
        release(block);
}

static void double_owner_then_other(void)
{
    double_across(true);
}

static void double_other_then_owner(void)
{
    double_across(false);
}

static void *release_twice(void *block)
{
    release(block);
    return release(block);
}

static void double_in_other_thread(void)
{
    join(start(release_twice, announced(malloc(SMALL))));
}

static void double_by_realloc(void)
{
    void *block = announced(malloc(SMALL));
    release(block);
    keep(realloc(block, SMALL + 1));
}

static void *into_block(size_t size, size_t offset)
{
    char *block = calloc(1, size);
    return announced(block + offset);
}

static void wild_inside_small(void)
{
    release(into_block(SMALL, 16));
}

static void wild_inside_large(void)
{
    release(into_block(LARGE, PAGE));
}

static void wild_misaligned(void)
{
    release(into_block(SMALL, 1));
}

static void wild_in_other_thread(void)
{
    join(start(release, into_block(SMALL, 16)));
}

static void wild_realloc(void)
{
    keep(realloc(into_block(SMALL, 16), 8));
}

static void wild_beyond_heap(void)
{
    release(into_block(SMALL, 512 * MB));
}

static void wild_on_stack(void)
{
    _Alignas(16) char local[64] = "";
    release(announced(local + 32));
}

static void wild_in_data(void)
{
    static _Alignas(16) char data[64];
    release(announced(data + 32));
}

static void wild_in_mapping(void)
{
    release(announced(map(PAGE, MAP_PRIVATE) + 4));
}

static void wild_unmapped(void)
{
    release(announced((void *)0x12340));
}

static const struct variant misuses[] = {
    ROW(double_small),
    ROW(double_large),
    ROW(double_huge),
    ROW(double_much_later),
    ROW(double_owner_then_other),
    ROW(double_other_then_owner),
    ROW(double_in_other_thread),
    ROW(double_by_realloc),
    ROW(wild_inside_small),
    ROW(wild_inside_large),
    ROW(wild_misaligned),
    ROW(wild_in_other_thread),
    ROW(wild_realloc),
    ROW(wild_beyond_heap),
    ROW(wild_on_stack),
    ROW(wild_in_data),
    ROW(wild_in_mapping),
    ROW(wild_unmapped),
};

int main(int argc, char **argv)
{
    CHOOSE(misuses, argv)->run();
    _exit(0);
}
