/* Tells whether blocks that nobody should touch have been written. */
#pragma once

#include "heap/span.h"

/* Of the first `prefix_bytes` of each slot. It means nothing unless the span is readable. */
INLINE uint64_t slots_checksum(struct span *span, size_t word, uint64_t slots, size_t prefix_bytes)
{
    if (!span_is_readable(span))
        return 0;
    typedef uint64_t pair __attribute__((vector_size(GRANULE_BYTES)));
    size_t pairs = size_min(span->slot_bytes, prefix_bytes) / sizeof(pair);
    pair sum = {0};
    pair weighted = {0};
    FOR_EACH_BIT(bit, slots) {
        const pair *contents = (const pair *)block_start((struct block){span, word * 64 + bit});
        /* Garbage is cold and scattered, so the next block is fetched while this one is read. */
        uint64_t later = slots >> bit >> 1;
        const pair *next =
            contents + (later ? 1 + __builtin_ctzll(later) : 0) * (span->slot_bytes / sizeof(pair));
        for (size_t at = 0; later && at < size_min(pairs, 64); at += 4)
            __builtin_prefetch(next + at);
        for (size_t at = 0; at < pairs; at++) {
            sum += contents[at];
            weighted += sum;
        }
    }
    return (sum[0] + sum[1] * 0x9e3779b97f4a7c15) ^
           (weighted[0] * 0xc2b2ae3d27d4eb4f + weighted[1]);
}

/* Reading on would touch pages of a huge block that the program never did. */
#define HELD_PREFIX_BYTES MIB
