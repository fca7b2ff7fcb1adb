#include "scan/slot_numbers.h"

struct area first_slot_numbers = {.limit = UNIT_LIMIT * sizeof(size_t)};

bool slot_array_make(struct area *array, size_t entry_bytes)
{
    size_t slots = 0;
    if (!area_ensure(&first_slot_numbers, (heap_range.bytes / UNIT_BYTES + 1) * sizeof slots))
        return false;
    FOR_EACH_SPAN(span) {
        ((size_t *)first_slot_numbers.bytes)[span - SPAN_TABLE] = slots;
        slots += span->slot_count;
    }
    return area_ensure(array, slots * entry_bytes);
}

void slot_array_release(struct area *array)
{
    area_shrink(array, 0);
    area_shrink(&first_slot_numbers, 0);
}
