/* A way of collecting that has lost is left alone for a growing number of major collections. */
#pragma once

#include "heap/os/base.h"

enum { BACKOFF_LONGEST = 64 };

struct backoff {
    size_t remaining;
    size_t length;
};

static inline void backoff_extend(struct backoff *backoff)
{
    enum { GROWTH = 4 };
    backoff->length = size_min(size_max(GROWTH * backoff->length, GROWTH), BACKOFF_LONGEST);
    backoff->remaining = backoff->length;
}

static inline void backoff_count_major(struct backoff *backoff)
{
    backoff->remaining = size_minus(backoff->remaining, 1);
}
