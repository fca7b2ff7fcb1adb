/* Blocks leak after their pointers have come back from the kernel, or been destroyed there. The
 * suite's limit on peak memory fails if either half stays pinned. */
#include "preload/dustpan.h"
#include "tests/support/carriers.h"

enum { SIZE = 64 << 10, ROUNDS = 56 };

int main(int argc, char **argv)
{
    const struct carrier *carrier = CHOOSE(carriers, argv);
    carrier->open();
    for (int round = 0; round < (carrier->abandon ? 2 * ROUNDS : ROUNDS); round++) {
        for (int id = 0; id < CARRIER_CAPACITY; id++)
            carrier->put(id, fill(malloc(SIZE), SIZE, id));
        if (round < ROUNDS) {
            for (int id = 0; id < CARRIER_CAPACITY; id++)
                verify(carrier->take(id), SIZE, id);
        } else {
            carrier->abandon();
            /* Only a collection that finds the queues empty can tell that these are gone. */
            dustpan_collect();
            carrier->open();
        }
    }
}
