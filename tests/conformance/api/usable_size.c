/* All of malloc_usable_size may be written, may hold the only pointer, and is kept by realloc. */
#include "tests/support/case.h"
#include <malloc.h>

static char *blocks[BLOCKS];
static size_t usable[BLOCKS];

static void **last_word(int id)
{
    return (void **)(blocks[id] + usable[id] / 8 * 8) - 1;
}

APART void plant(int id)
{
    size_t size = size_of(id) + id % 17;
    expect((blocks[id] = malloc(size)) && (usable[id] = malloc_usable_size(blocks[id])) >= size);
    fill(blocks[id], usable[id], id);
    *last_word(id) = make(id);
}

int main(void)
{
    expect(malloc_usable_size(NULL) == 0);
    for (int id = 0; id < BLOCKS; id++)
        plant(id);
    churn();
    for (int id = 0; id < BLOCKS; id++) {
        expect(malloc_usable_size(blocks[id]) == usable[id]);
        expect((blocks[id] = realloc(blocks[id], 2 * usable[id])) != NULL);
        verify(blocks[id], (char *)last_word(id) - blocks[id], id);
        check(*last_word(id), id);
    }
}
