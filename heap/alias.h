/* Compaction that changes no address. The blocks on a sparse tile, which is a page or a few, are
 * copied to the same offsets of a shared tile that has room just there, and the old addresses are
 * mapped onto it. The free slots of an aliased span are other spans' blocks, so it is closed to
 * allocation until it is empty or its aliases are undone.
 *
 * alias_span() and alias_undo() need the world stopped, and no thread inside a call that uses the
 * span.
 */
#pragma once

#include "heap/span.h"

enum { MOST_TILE_PAGES = 4 };

/* A block that can fill a page may be a stack, or have been handed to the kernel unseen. */
INLINE bool span_may_be_copied(const struct span *span)
{
    return span->slot_bytes < PAGE_BYTES;
}

/* Begins a round of aliasing with tiles of this many pages, a power of two, and ends it. */
void alias_open(size_t tile_pages);
void alias_close(void);

/* Gives back the empty pages of a span that is not active, and aliases its sparse tiles. Adds the
 * bytes that it copied. False if the kernel refused; what is aliased by then stays valid. */
bool alias_span(struct span *span, size_t *copied_bytes);

/* Gives an aliased span private pages again, with its blocks on them. False if the kernel refused,
 * and then the span is as it was. */
bool alias_undo(struct span *span);

/* As alias_undo(), for a span that is empty. The caller holds its lock. */
bool alias_discard(struct span *span);

/* The bytes of the heap's addresses that are aliases. */
size_t alias_bytes(void);

/* The mappings that aliased spans consist of. */
size_t alias_mapping_count(void);

/* With this few blocks left, an aliased span is worth packing anew. */
size_t alias_thin_count(const struct span *span);
