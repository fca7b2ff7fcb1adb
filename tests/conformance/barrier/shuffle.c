/* Two threads swap pointers among old blocks, and renew what they point to, while a third churns.
 */
#include "tests/support/case.h"
#include <stdatomic.h>

struct item {
    int id;
    void *block;
};

static struct item *_Atomic *old[BLOCKS];

static struct item *new_item(int id)
{
    struct item *item = malloc(sizeof *item);
    expect(item != NULL);
    *item = (struct item){id, make(id)};
    return item;
}

static void check_item(const struct item *item)
{
    if (item->id < 0 || item->id >= BLOCKS)
        fail("an item changed");
    check(item->block, item->id);
}

static void *shuffle(void *seed)
{
    uint64_t random = (uintptr_t)seed;
    struct item *held = new_item(0);
    while (churning()) {
        for (int swaps = 0; swaps < 2000; swaps++)
            held = atomic_exchange(old[next_random(&random) % BLOCKS], held);
        check_item(held);
        held = new_item(held->id);
        usleep(200);
    }
    return held;
}

int main(void)
{
    for (int id = 0; id < BLOCKS; id++) {
        expect((old[id] = calloc(1, PAGE)) != NULL);
        *old[id] = new_item(id);
    }
    leak(128);
    pthread_t churner = start_churn();
    pthread_t first = start(shuffle, (void *)1), second = start(shuffle, (void *)2);
    check_item(join(first));
    check_item(join(second));
    join(churner);
    for (int id = 0; id < BLOCKS; id++)
        check_item(*old[id]);
}
