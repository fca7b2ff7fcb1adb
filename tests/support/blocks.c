#include "tests/support/case.h"

size_t size_of(int id)
{
    static const size_t sizes[SIZE_KINDS] = {16, 24, 64, 104, 256, 1000, 4096, 20000, 140000};
    return sizes[id % SIZE_KINDS];
}

/* Every byte has its top bit set, so that no run of pattern bytes looks like an address. */
static uint64_t pattern(int id, size_t offset)
{
    return ((uint64_t)id + 1) * 0x9e3779b97f4a7c15U * (offset + 1) | 0x8080808080808080U;
}

void *fill(void *block, size_t size, int id)
{
    expect(block != NULL);
    char *bytes = block;
    size_t at = 0;
    uint64_t word;
    for (; word = pattern(id, at), size - at >= 8; at += 8)
        memcpy(bytes + at, &word, 8);
    memcpy(bytes + at, &word, size - at);
    return block;
}

void verify(const void *block, size_t size, int id)
{
    if (!block)
        fail("the pointer to block %d is gone", id);
    for (size_t at = 0; at < size; at += 8) {
        const char *bytes = (const char *)block + at;
        uint64_t word = pattern(id, at);
        if (size - at >= 8 ? memcmp(bytes, &word, 8) : memcmp(bytes, &word, size - at))
            fail("block %d (%zu bytes) changed at byte %zu", id, size, at);
    }
}

void *make(int id)
{
    return fill(malloc(size_of(id)), size_of(id), id);
}

void make_into(void **slot, int id)
{
    *slot = make(id);
}

void check(const void *block, int id)
{
    verify(block, size_of(id), id);
}

void make_all(void **slots, int count)
{
    for (int id = 0; id < count; id++) {
        slots[id] = make(id);
        keep(malloc(size_of(id)));
    }
}

void check_all(void *const *slots, int count)
{
    for (int id = 0; id < count; id++)
        check(slots[id], id);
}
