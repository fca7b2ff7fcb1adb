/* What is recorded about a block in a noted span. */
#pragma once

#include "heap/span.h"

/* A site stands for a stack. A few numbers are special. */
enum {
    SITE_NONE,    /* the block has no note */
    SITE_UNKNOWN, /* the empty stack: none could be taken */
    SITE_DUSTPAN, /* allocated on dustpan's behalf, and never reported */
    SITE_FIRST,
};

struct note {
    uint32_t site;
    uint32_t slack; /* the slot's size less the request */
};

struct amount {
    size_t bytes;
    size_t blocks;
};

INLINE struct note *note_of(struct block block)
{
    return (struct note *)block.span->notes + block.slot;
}

INLINE struct note note_for(struct block block, uint32_t site, size_t requested)
{
    return (struct note){site, (uint32_t)size_min(block.span->slot_bytes - requested, UINT32_MAX)};
}

INLINE size_t note_requested(struct block block)
{
    return block.span->slot_bytes - note_of(block)->slack;
}

/* What a block stands for when one is noted in every `sample_bytes`; 0 means that all are. */
INLINE struct amount amount_sampled(size_t bytes, size_t sample_bytes)
{
    if (bytes >= sample_bytes)
        return (struct amount){bytes, 1};
    size_t blocks = sample_bytes / size_max(bytes, 1);
    return (struct amount){blocks * bytes, blocks};
}

INLINE void amount_add(struct amount *sum, struct amount more)
{
    sum->bytes += more.bytes;
    sum->blocks += more.blocks;
}
