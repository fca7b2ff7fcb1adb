#include "scan/mark/filter.h"

#include "heap/span.h"

uintptr_t filter_next_pointer(const uint8_t **cursor, const uint8_t *end)
{
    for (const uint8_t *tag = *cursor + FILTER_TAG_OFFSET; tag < end; tag++) {
        while (end - tag > FILTER_BYTES) {
            uint64_t tags = filter_sse2(tag, FILTER_BYTES, 0).tags;
            tag += tags ? __builtin_ctzll(tags) : FILTER_BYTES;
            if (tags)
                break;
        }
        if ((*tag & 0x7f) == ZONE_TAG && heap_has(filter_address_at(tag))) {
            *cursor = tag - FILTER_TAG_OFFSET + 1;
            return filter_address_at(tag);
        }
    }
    *cursor = end;
    return 0;
}
