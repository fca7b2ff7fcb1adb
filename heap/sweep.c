#include "heap/sweep.h"

#include "heap/declarations.h"
#include "heap/filing.h"
#include "heap/large/large.h"
#include "heap/local_heap.h"
#include "heap/probation.h"

static size_t charged_stale_bytes; /* against the limit, by the present sweep */

/* The span to look at next, or NULL when the sweep is complete. */
static struct span *cursor;
static enum sweep_kind kind;
static bool marks_are_current;

struct lock *span_lock(struct span *span)
{
    while (load_acquire(&span->extent)) {
        struct local_heap *owner = load_relaxed(&span->owner);
        struct lock *lock = owner ? &owner->lock : &large_lock;
        lock_acquire(lock);
        if (owner ? load_relaxed(&span->owner) == owner : load_relaxed(&span->state) == SPAN_LARGE)
            return lock;
        lock_release(lock);
    }
    return NULL;
}

void span_review(struct span *span)
{
    if (span->state != SPAN_LARGE)
        filing_review(span);
    else if (span_count_free(span))
        large_release(span);
}

void sweep_reclaim(struct span *span, size_t word, uint64_t slots)
{
    if (span->notes && heap_settings.on_noted_reclaim)
        FOR_EACH_BIT(bit, slots)
            heap_settings.on_noted_reclaim((struct block){span, word * 64 + bit});
    if (span_has_declarations(span))
        declarations_reclaim(span, word, slots);
    uint64_t *returned = &span->shared[word].returned;
    if (load_relaxed(&span->disowned))
        __atomic_fetch_and(&span->disowned, ~(uint32_t)slots, __ATOMIC_RELAXED);
    /* Where nothing is ever freed, every writer holds the span's lock. */
    if (local_heap_clears_ahead(span->size_class))
        store_relaxed(returned, *returned | slots);
    else
        __atomic_fetch_or(returned, slots, __ATOMIC_RELEASE);
}

void sweep_hold(struct span *span, size_t word, uint64_t slots)
{
    store_relaxed(&span->fast_owner, NULL);
    store_relaxed(&span->shared[word].held, span->shared[word].held | slots);
    span->held_count += bit_count(slots);
    add_relaxed(&heap_usage.held_bytes, bit_count(slots) * span->slot_bytes);
}

uint64_t sweep_let_go(struct span *span, size_t word, uint64_t slots)
{
    slots &= span->shared[word].held;
    store_relaxed(&span->shared[word].held, span->shared[word].held & ~slots);
    span->held_count -= bit_count(slots);
    add_relaxed(&heap_usage.held_bytes, -(bit_count(slots) * span->slot_bytes));
    return slots;
}

static void limit_stale_blocks(struct span *span)
{
    uint64_t stale = load_relaxed(&span->disowned) & span->bits->marked;
    size_t bytes = bit_count(stale) * span->slot_bytes;
    add_relaxed(&heap_usage.stale_bytes, bytes);
    /* One huge block does not count against all others. */
    if (add_relaxed(&charged_stale_bytes, size_min(bytes, STALE_LIMIT_BYTES / 2)) <=
        STALE_LIMIT_BYTES)
        return;
    sweep_reclaim(span, 0, stale);
    add_relaxed(&heap_usage.overdue_bytes, bytes);
}

void sweep_span(struct span *span)
{
    if (span->swept_epoch == (uint8_t)heap_usage.epoch)
        return;
    span->swept_epoch = (uint8_t)heap_usage.epoch;
    span->age = kind == SWEEP_ALL ? heap_settings.tenure_age
                                  : (uint8_t)size_min(span->age + 1u, heap_settings.tenure_age);
    store_relaxed(&span->settled,
                  span->age == heap_settings.tenure_age && span->state != SPAN_ACTIVE);
    bool hold = heap_settings.probation_bytes > 0;
    size_t dead_count = 0;
    for (size_t word = 0; word < span_word_count(span); word++) {
        uint64_t dead = span_word_dead(span, word);
        if (unlikely(heap_settings.judge) && dead)
            dead = heap_settings.judge(span, word, dead);
        if (!dead)
            continue;
        dead_count += bit_count(dead);
        if (hold)
            probation_hold(span, word, dead);
        else
            sweep_reclaim(span, word, dead);
    }
    if (load_relaxed(&span->disowned) && kind == SWEEP_ALL)
        limit_stale_blocks(span);
    if (dead_count)
        add_relaxed(&heap_usage.garbage_bytes, dead_count * span->slot_bytes);
    if (dead_count && !hold)
        add_relaxed(&heap_usage.reclaimed_bytes, dead_count * span->slot_bytes);
}

void sweep_begin_review(void)
{
    kind = SWEEP_ALL;
    marks_are_current = false;
    cursor = span_next(NULL);
}

void sweep_begin(enum sweep_kind new_kind)
{
    kind = new_kind;
    marks_are_current = true;
    heap_usage.epoch++;
    charged_stale_bytes = heap_usage.stale_bytes = heap_usage.overdue_bytes = 0;
    cursor = span_next(NULL);
    for (struct local_heap *heap = local_heaps; heap; heap = heap->next)
        for (size_t size_class = 0; size_class < CLASS_COUNT; size_class++)
            if (heap->bins[size_class].span)
                sweep_span(heap->bins[size_class].span);
}

bool sweep_some(size_t bytes)
{
    if (!cursor)
        return true;
    for (size_t done = 0; cursor && done < bytes; cursor = span_next(cursor)) {
        /* All its blocks are marked or held. */
        if (kind == SWEEP_YOUNG && load_relaxed(&cursor->settled)) {
            store_relaxed(&cursor->swept_epoch, (uint8_t)heap_usage.epoch);
            done += PAGE_BYTES;
            continue;
        }
        struct lock *lock = span_lock(cursor);
        if (!lock)
            continue;
        done += span_bytes(cursor);
        sweep_span(cursor);
        span_review(cursor);
        lock_release(lock);
    }
    if (!cursor && marks_are_current)
        probation_settle();
    return !cursor;
}
