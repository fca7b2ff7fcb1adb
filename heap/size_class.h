/* Size classes: steps of 16 bytes up to 256, eight for each doubling up to 8 KiB, then four.
 * A slot is always larger than the request, so a pointer one past the end stays inside it. */
#pragma once

#include "heap/os/base.h"

enum {
    GRANULE_BYTES = 16,
    FIRST_SPACED_CLASS = 16,
    FIRST_WIDE_CLASS = 56, /* from here on a span takes several units */
    CLASS_COUNT = 69,
    CLASS_LARGE = CLASS_COUNT,
};

#define NARROW_REQUEST_LIMIT ((size_t)8192)
#define LARGE_REQUEST_BYTES ((size_t)81920)

/* size_class_of(), by request / GRANULE_BYTES. Filled by size_class_start(). */
extern uint8_t size_class_table[NARROW_REQUEST_LIMIT / GRANULE_BYTES];

void size_class_start(void);

INLINE unsigned size_class_of(size_t request)
{
    if (request < 256)
        return (unsigned)(request / GRANULE_BYTES);
    if (request >= LARGE_REQUEST_BYTES)
        return CLASS_LARGE;
    unsigned log = 63 - (unsigned)__builtin_clzll(request);
    if (request < NARROW_REQUEST_LIMIT)
        return FIRST_SPACED_CLASS + (log - 8) * 8 + (request >> (log - 3) & 7);
    return FIRST_WIDE_CLASS + (log - 13) * 4 + (request >> (log - 2) & 3);
}

size_t size_class_slot_bytes(unsigned size_class);

/* The first class that holds the request at that alignment, a power of two. */
unsigned size_class_aligned(size_t request, size_t alignment);
