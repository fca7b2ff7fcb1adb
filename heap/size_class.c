#include "heap/size_class.h"

uint8_t size_class_table[NARROW_REQUEST_LIMIT / GRANULE_BYTES];

void size_class_start(void)
{
    for (size_t granules = 0; granules < COUNT_OF(size_class_table); granules++)
        size_class_table[granules] = (uint8_t)size_class_of(granules * GRANULE_BYTES);
}

size_t size_class_slot_bytes(unsigned size_class)
{
    if (size_class < FIRST_SPACED_CLASS)
        return (size_t)(size_class + 1) * GRANULE_BYTES;
    if (size_class < FIRST_WIDE_CLASS) {
        size_t step = size_class - FIRST_SPACED_CLASS;
        return (9 + step % 8) << (5 + step / 8);
    }
    size_t step = size_class - FIRST_WIDE_CLASS;
    return (5 + step % 4) << (11 + step / 4);
}

unsigned size_class_aligned(size_t request, size_t alignment)
{
    unsigned size_class = size_class_of(request);
    if (alignment > GRANULE_BYTES)
        while (size_class < CLASS_LARGE && (size_class_slot_bytes(size_class) & (alignment - 1)))
            size_class++;
    return size_class;
}
