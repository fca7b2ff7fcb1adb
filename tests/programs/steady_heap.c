/* Leaks nothing: replaces the blocks of a 16 MB heap over and over, 1 GB in all. */
#include "tests/support/case.h"

int main(void)
{
    static void *slots[2 * BLOCKS];
    for (int step = 0; step < 64 * COUNT(slots); step++) {
        int id = step % COUNT(slots);
        if (slots[id])
            check(slots[id], id);
        free(slots[id]);
        slots[id] = make(id);
    }
}
