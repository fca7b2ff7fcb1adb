/* Huge pages make a large block quicker to fill and to read, but waste memory in one that is mostly
 * untouched. So a program earns them by filling its blocks, and what it can waste stays within a
 * small multiple of what it has used. Callers hold large_lock. */
#pragma once

#include "heap/span.h"

/* A block is about to be released. */
void huge_pages_learn_from(const struct span *span);

/* These pages have just been mapped. */
void huge_pages_offer(struct range range);
