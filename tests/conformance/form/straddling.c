/* The only pointers are unaligned, and cross a page boundary or end on a block's last byte. */
#include "tests/support/case.h"

static char *places[3][BLOCKS];

APART void plant(char *place, int id)
{
    void *block = make(id);
    memcpy(place, &block, sizeof block);
}

int main(void)
{
    char *mapping = (char *)map((BLOCKS + 1) * PAGE, MAP_PRIVATE);
    char *large = aligned_alloc(PAGE, (BLOCKS + 1) * PAGE);
    expect(large != NULL);
    for (int id = 0; id < BLOCKS; id++) {
        size_t crossing = (id + 1) * PAGE - 1 - id % 7;
        char *small = calloc(1, 9 + id);
        expect(small != NULL);
        places[0][id] = mapping + crossing;
        places[1][id] = large + crossing;
        places[2][id] = small + 1 + id;
    }
    leak(64);
    for (int id = 0; id < BLOCKS; id++)
        for (int i = 0; i < COUNT(places); i++)
            plant(places[i][id], id);
    churn();
    for (int id = 0; id < BLOCKS; id++)
        for (int i = 0; i < COUNT(places); i++) {
            void *block;
            memcpy(&block, places[i][id], sizeof block);
            check(block, id);
        }
}
