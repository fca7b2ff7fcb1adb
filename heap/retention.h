/* How much empty memory to keep resident. Little at first, so that what a program frees goes back
 * to the kernel promptly; more once it has shown that it takes the same memory again. */
#pragma once

#include "heap/os/base.h"

/* Guarded by the lock of the pool that it belongs to. */
struct retention {
    size_t purged_bytes; /* given back lately, and not yet taken again */
    size_t learned_bytes;
    uint64_t purged_at;
};

size_t retention_limit(const struct retention *retention);
void retention_note_purge(struct retention *retention, size_t bytes);
void retention_note_fresh(struct retention *retention, size_t bytes);
