/* An old table of pointers to young blocks is moved or re-protected between the stores. */
#include "tests/support/case.h"

static size_t size = PAGE;

static void **private_page(void)
{
    return map(PAGE, MAP_PRIVATE);
}

static void **shared_page(void)
{
    return map(PAGE, MAP_SHARED);
}

static void **heap_page(void)
{
    return memset(aligned_alloc(PAGE, PAGE), 0, PAGE);
}

static void **reallocated(void **table)
{
    return realloc(table, size += 3 * PAGE);
}

static void **remapped(void **table)
{
    size += PAGE;
    return mremap(table, size - PAGE, size, MREMAP_MAYMOVE);
}

static void **reprotected(void **table)
{
    expect(mprotect(table, PAGE, PROT_NONE) == 0);
    leak(1);
    expect(mprotect(table, PAGE, PROT_READ | PROT_WRITE) == 0);
    return table;
}

/* A shared page keeps its contents, but the page table forgets that it was written. */
static void **dropped(void **table)
{
    expect(madvise(table, PAGE, MADV_DONTNEED) == 0);
    return table;
}

static void **mapped_again(void **table)
{
    void *saved[PAGE / 8];
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    memcpy(saved, table, PAGE);
    expect(mmap(table, PAGE, PROT_READ | PROT_WRITE, flags, -1, 0) == table);
    memcpy(table, saved, PAGE);
    explicit_bzero(saved, PAGE);
    return table;
}

static const struct row {
    const char *name;
    void **(*create)(void);
    void **(*disturb)(void **table);
} rows[] = {
    {"realloc", heap_page, reallocated},       {"mremap", private_page, remapped},
    {"mprotect_heap", heap_page, reprotected}, {"mprotect_mapping", private_page, reprotected},
    {"shared_dropped", shared_page, dropped},  {"mapped_again", private_page, mapped_again},
};

int main(int argc, char **argv)
{
    const struct row *row = CHOOSE(rows, argv);
    void **table = row->create();
    leak(128);
    for (int id = 0; id < BLOCKS; id++) {
        make_into(&table[id], id);
        if (id % 6 == 5)
            expect((table = row->disturb(table)) != NULL && table != MAP_FAILED);
        leak_between_stores(id);
    }
    leak(128);
    check_all(table, BLOCKS);
}
