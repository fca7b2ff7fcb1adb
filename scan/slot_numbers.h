/* Numbers the slots of all spans, so that a pass over a stopped heap can keep an array about them.
 */
#pragma once

#include "heap/os/memory.h"
#include "heap/span.h"

/* By span: the number of its first slot. */
extern struct area first_slot_numbers;

/* Numbers the slots, and gives `array` zeroed room for an entry of this size for each. It must be
 * empty. False when out of memory. */
bool slot_array_make(struct area *array, size_t entry_bytes);
void slot_array_release(struct area *array);

INLINE size_t slot_number(struct block block)
{
    return ((size_t *)first_slot_numbers.bytes)[block.span - SPAN_TABLE] + block.slot;
}
