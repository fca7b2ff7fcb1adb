/* Each block is known only by a word that is not its address, kept in data or in another block. */
#include "tests/support/case.h"

/* The amount that is added to the address of a block. */
typedef uintptr_t distance(int id);

static uintptr_t low_tag(int id)
{
    return 1 + id / SIZE_KINDS % 15;
}

static uintptr_t high_tag(int id)
{
    return (uintptr_t)(1 + id * 145) << 48;
}

/* As LuaJIT boxes its values. */
static uintptr_t top_17_bits(int id)
{
    return ~(uintptr_t)(id % 14) << 47;
}

static uintptr_t both_tags(int id)
{
    return high_tag(id) + low_tag(id);
}

static uintptr_t interior(int id)
{
    size_t last = size_of(id) - 1;
    return id % 2 ? last : 1 + (size_t)id * 7919 % last;
}

static uintptr_t tagged_interior(int id)
{
    return top_17_bits(id) + interior(id);
}

static uintptr_t one_past(int id)
{
    return size_of(id);
}

static uintptr_t tagged_one_past(int id)
{
    return high_tag(id) + one_past(id);
}

/* As a 1-based array is known. */
static uintptr_t one_before(int id)
{
    return -((uintptr_t)1 << id % 4);
}

static const struct {
    const char *name;
    distance *added;
} encodings[] = {
    ROW(low_tag),         ROW(high_tag), ROW(top_17_bits),     ROW(both_tags),  ROW(interior),
    ROW(tagged_interior), ROW(one_past), ROW(tagged_one_past), ROW(one_before),
};

APART void shift(void **slots, distance *added, int sign)
{
    for (int id = 0; id < BLOCKS; id++)
        slots[id] = (void *)((uintptr_t)slots[id] + sign * added(id));
}

int main(int argc, char **argv)
{
    static void *in_data[BLOCKS];
    distance *added = CHOOSE(encodings, argv)->added;
    void **tables[] = {in_data, calloc(BLOCKS, sizeof(void *))};
    for (int i = 0; i < COUNT(tables); i++) {
        make_all(tables[i], BLOCKS);
        shift(tables[i], added, 1);
    }
    churn();
    for (int i = 0; i < COUNT(tables); i++) {
        shift(tables[i], added, -1);
        check_all(tables[i], BLOCKS);
    }
}
