/* The only pointers are in memory that the program took with sbrk. */
#include "tests/support/case.h"

int main(void)
{
    leak(128);
    char *memory = sbrk(2 * PAGE);
    if (memory == (char *)-1)
        skip("room to move the break");
    void **slots = (void **)(memory + -(uintptr_t)memory % PAGE);
    make_all(slots, BLOCKS);
    churn();
    check_all(slots, BLOCKS);
}
