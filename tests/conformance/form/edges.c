/* Pointers just outside a block keep it at every size, above all where a size class or a page ends.
 */
#include "tests/support/case.h"

#include <malloc.h>

enum { EDGES = 2 * 66 };
static char *edges[EDGES];

/* 16, 20, 24, 28, 32, 40 and so on, up to 1.25 MB; each comes twice. */
static size_t edge_size(int id)
{
    return (size_t)(4 + id / 2 % 4) << (2 + id / 8);
}

static intptr_t offset(int id)
{
    return id % 2 ? -8 : (intptr_t)edge_size(id);
}

static void *zeroed(size_t size)
{
    return calloc(1, size);
}

static void *aligned(size_t size)
{
    return memalign(size & -size, size);
}

static void *grown(size_t size)
{
    return realloc(malloc(size - 1), size);
}

static void *shrunk(size_t size)
{
    return realloc(malloc(2 * size), size);
}

static const struct {
    const char *name;
    void *(*allocate)(size_t size);
} sources[] = {ROW(malloc), ROW(zeroed), ROW(aligned), ROW(grown), ROW(shrunk)};

APART void plant(void *(*allocate)(size_t))
{
    for (int id = 0; id < EDGES; id++) {
        keep(allocate(edge_size(id)));
        edges[id] = (char *)fill(allocate(edge_size(id)), edge_size(id), id) + offset(id);
    }
}

int main(int argc, char **argv)
{
    void *(*allocate)(size_t) = CHOOSE(sources, argv)->allocate;
    plant(allocate);
    scrub();
    for (int round = 0; round < 20; round++)
        for (int id = 0; id < EDGES; id++)
            fill(allocate(edge_size(id)), edge_size(id), EDGES);
    for (int id = 0; id < EDGES; id++)
        verify(edges[id] - offset(id), edge_size(id), id);
}
