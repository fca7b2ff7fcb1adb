/* An RTLD_DEEPBIND library and the program free and resize each other's blocks. */
#include "tests/support/case.h"
#include <dlfcn.h>

int main(void)
{
    void *library = load_plugin("allocator.so", RTLD_NOW | RTLD_DEEPBIND);
    void *(*its_malloc)(size_t) = symbol(library, "plugin_malloc");
    void *(*its_realloc)(void *, size_t) = symbol(library, "plugin_realloc");
    void (*its_free)(void *) = symbol(library, "plugin_free");

    /* Each side's table holds the only pointers to the other side's blocks. */
    void **ours = its_malloc(BLOCKS * sizeof *ours), **theirs = malloc(BLOCKS * sizeof *theirs);
    expect(ours && theirs);
    make_all(ours, BLOCKS);
    for (int id = 0; id < BLOCKS; id++)
        theirs[id] = fill(its_malloc(size_of(id)), size_of(id), id);
    churn();
    for (int id = 0; id < BLOCKS; id++) {
        if (id % 2) {
            ours[id] = its_realloc(ours[id], 2 * size_of(id));
            theirs[id] = realloc(theirs[id], 2 * size_of(id));
        }
        check(ours[id], id);
        check(theirs[id], id);
        its_free(ours[id]);
        free(theirs[id]);
    }
    free(ours);
    its_free(theirs);
    leak(64);
}
