/* Where a heap keeps the spans that it is not allocating from: on a list if they have room, and
 * nowhere if they are full. Unless a function says otherwise, the caller holds the heap's lock. */
#pragma once

#include "heap/local_heap.h"

/* Files a span by its free room, or releases it. */
void filing_review(struct span *span);

/* Compaction has dealt with a span that has room: it is closed if aliased, and otherwise left alone
 * until it has been allocated from again. */
void filing_note_compacted(struct span *span);

/* A span of that class with room, taken off the list, or NULL. */
struct span *filing_take_partial(struct local_heap *heap, unsigned size_class);

/* Moves `returned` into `free`, and tells whether there was any. Only the heap's user may. */
bool filing_absorb_returned(struct span *span);

/* Tells the owner that `returned` has changed. Needs no lock. The span may have been released
 * since, or have passed to another owner: a needless visit does no harm. */
void filing_notify_owner(struct span *span);

/* Reviews the spans of those notices. Only the heap's user may. */
void filing_drain_inbox(struct local_heap *heap);
