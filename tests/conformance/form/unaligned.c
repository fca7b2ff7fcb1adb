/* Each block is known only by a pointer in a packed struct, at every offset within a word. */
#include "tests/support/case.h"

struct __attribute__((packed)) entry {
    char kind;
    void *block;
};

APART void plant(struct entry *table)
{
    for (int id = 0; id < BLOCKS; id++)
        table[id] = (struct entry){'k', make(id)};
}

int main(void)
{
    static struct entry in_data[BLOCKS];
    struct entry *in_heap = malloc(sizeof in_data);
    expect(in_heap != NULL);
    plant(in_heap);
    plant(in_data);
    churn();
    for (int id = 0; id < BLOCKS; id++) {
        check(in_heap[id].block, id);
        check(in_data[id].block, id);
    }
}
