/* The only pointers are with the kernel. Half are taken back between two churns. */
#include "tests/support/carriers.h"

static const struct carrier *carrier;

APART void put_all(void)
{
    for (int id = 0; id < CARRIER_CAPACITY; id++)
        carrier->put(id, make(id));
}

APART void take_range(int from, int to)
{
    for (int id = from; id < to; id++)
        check(carrier->take(id), id);
}

int main(int argc, char **argv)
{
    carrier = CHOOSE(carriers, argv);
    carrier->open();
    put_all();
    scrub();
    leak(128);
    take_range(0, CARRIER_CAPACITY / 2);
    scrub();
    leak(128);
    take_range(CARRIER_CAPACITY / 2, CARRIER_CAPACITY);
}
