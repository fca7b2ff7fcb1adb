#include "heap/filing.h"

#include "heap/alias.h"
#include "heap/declarations.h"
#include "heap/os/memory.h"
#include "heap/os/message.h"
#include "heap/unit_pool.h"

/* With less room than this, allocation would switch spans too often. */
static size_t worthwhile_room(const struct span *span)
{
    return size_max(span->slot_count / 8, 1);
}

static void link_partial(struct span *span)
{
    struct span **first = &span->owner->partial[span->size_class];
    span->previous = NULL;
    span->next = *first;
    if (*first)
        (*first)->previous = span;
    store_relaxed(first, span);
    span->state = SPAN_PARTIAL;
}

static void set_sparse_since(struct span *span, uint8_t since)
{
    bool before = span_is_sparse(span);
    store_relaxed(&span->sparse_since, since);
    if (span_is_sparse(span) != before)
        add_relaxed(&heap_usage.sparse_bytes, before ? -span_bytes(span) : span_bytes(span));
}

static void unlink_partial(struct span *span)
{
    set_sparse_since(span, NOT_SPARSE);
    if (span->previous)
        span->previous->next = span->next;
    else
        store_relaxed(&span->owner->partial[span->size_class], span->next);
    if (span->next)
        span->next->previous = span->previous;
    span->state = SPAN_FULL;
}

static void release(struct span *span)
{
    uintptr_t start = span->start;
    size_t unit_count = span->unit_count;
    if (span->aliased && !alias_discard(span))
        return;
    if (span->state == SPAN_PARTIAL)
        unlink_partial(span);
    set_sparse_since(span, NOT_SPARSE);
    if (span->altered)
        memory_renew(start, span_bytes(span));
    span_destroy(span);
    unit_pool_give(start, unit_count);
}

/* It stays closed to allocation, but counts as sparse again once it has thinned out. */
static void review_aliased(struct span *span, size_t used)
{
    size_t thin = alias_thin_count(span);
    if (used <= thin && span->sparse_since == NOT_SPARSE)
        set_sparse_since(span, load_relaxed(&heap_usage.sparse_clock));
    store_relaxed(&span->countdown, (int32_t)(used > thin ? used - thin : used));
}

NOINLINE void filing_review(struct span *span)
{
    if (span->state == SPAN_ACTIVE) {
        store_relaxed(&span->countdown, INT32_MAX);
        return;
    }
    size_t room = span_count_free(span);
    if (room == span->slot_count && !heap_settings.spans_frozen) {
        release(span);
        return;
    }
    if (span->aliased) {
        review_aliased(span, span->slot_count - room);
        return;
    }
    if (span->state == SPAN_FULL && room >= worthwhile_room(span))
        link_partial(span);
    size_t half = (span->slot_count + 1u) / 2;
    if (span->state == SPAN_PARTIAL && room >= half && span->sparse_since == NOT_SPARSE)
        set_sparse_since(span, load_relaxed(&heap_usage.sparse_clock));
    size_t next_event = room < worthwhile_room(span) ? worthwhile_room(span)
                        : room < half                ? half
                                                     : span->slot_count;
    store_relaxed(&span->countdown, (int32_t)(next_event - room));
}

void filing_note_compacted(struct span *span)
{
    if (span->aliased)
        unlink_partial(span);
    else
        set_sparse_since(span, COMPACTED);
}

bool filing_absorb_returned(struct span *span)
{
    bool any = false;
    bool watched = span->held_count || heap_settings.free_ignored || span_has_declarations(span);
    store_relaxed(&span->fast_owner, watched ? NULL : span->owner);
    for (size_t word = 0; word < span_word_count(span); word++) {
        if (!load_relaxed(&span->shared[word].returned))
            continue;
        uint64_t returned = __atomic_exchange_n(&span->shared[word].returned, 0, __ATOMIC_ACQUIRE);
        uint64_t twice = returned & span->bits[word].free;
        if (twice) {
            struct block block = {span, word * 64 + (size_t)__builtin_ctzll(twice)};
            message_abort("double free of %p", (void *)block_start(block));
        }
        store_relaxed(&span->bits[word].free, span->bits[word].free | returned);
        span->pristine = false;
        any = true;
    }
    return any;
}

void filing_notify_owner(struct span *span)
{
    struct local_heap *owner = load_relaxed(&span->owner);
    if (load_relaxed(&span->fast_owner))
        store_relaxed(&span->fast_owner, NULL);
    if (!owner || load_relaxed(&span->in_inbox) ||
        __atomic_exchange_n(&span->in_inbox, true, __ATOMIC_SEQ_CST))
        return;
    span->inbox_next = load_relaxed(&owner->inbox);
    while (!__atomic_compare_exchange_n(&owner->inbox, &span->inbox_next, span, true,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
}

void filing_drain_inbox(struct local_heap *heap)
{
    if (!load_relaxed(&heap->inbox))
        return;
    struct span *next = __atomic_exchange_n(&heap->inbox, NULL, __ATOMIC_ACQUIRE);
    for (struct span *span = next; span; span = next) {
        next = span->inbox_next;
        __atomic_store_n(&span->in_inbox, false, __ATOMIC_SEQ_CST);
        if (load_relaxed(&span->owner) != heap) {
            filing_notify_owner(span);
        } else if (span->state != SPAN_ACTIVE) {
            filing_absorb_returned(span);
            filing_review(span);
        }
    }
}

struct span *filing_take_partial(struct local_heap *heap, unsigned size_class)
{
    filing_drain_inbox(heap);
    struct span *span = heap->partial[size_class];
    if (span)
        unlink_partial(span);
    return span;
}
