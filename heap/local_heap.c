#include "heap/local_heap.h"

#include "heap/alias.h"
#include "heap/large/large.h"
#include "heap/os/memory.h"
#include "heap/os/message.h"
#include "heap/sweep.h"
#include "heap/unit_pool.h"

#include <string.h>

/* heap_usage.offered is shared by all threads, so each adds to it only this often. */
#define OFFER_BATCH_BYTES (32 * KIB)
enum { VACANT_HEAPS_TRIED = 8 };

struct local_heap local_heap_none = {.sample_at = SIZE_MAX};
THREAD_LOCAL struct local_heap *local_heap = &local_heap_none;
struct local_heap *local_heaps;
struct lock local_heaps_lock;

static size_t vacant_count;
static uint64_t no_free_slots;

/* ---- Filing spans. All of this runs under the heap's lock. */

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

NOINLINE void local_heap_review(struct span *span)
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

void local_heap_note_compacted(struct span *span)
{
    if (span->aliased)
        unlink_partial(span);
    else
        set_sparse_since(span, COMPACTED);
}

/* Moves `returned` into `free`. Only the heap's user may. Tells whether there was any. */
static bool absorb_returned(struct span *span)
{
    bool any = false;
    store_relaxed(&span->fast_owner,
                  span->held_count || heap_settings.free_ignored ? NULL : span->owner);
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

/* Tells the owner that `returned` has changed. The span may have been released since, or have
 * passed to another owner: a needless visit does no harm. */
static void notify_owner(struct span *span)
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

static void drain_inbox(struct local_heap *heap)
{
    if (!load_relaxed(&heap->inbox))
        return;
    struct span *next = __atomic_exchange_n(&heap->inbox, NULL, __ATOMIC_ACQUIRE);
    for (struct span *span = next; span; span = next) {
        next = span->inbox_next;
        __atomic_store_n(&span->in_inbox, false, __ATOMIC_SEQ_CST);
        if (load_relaxed(&span->owner) != heap) {
            notify_owner(span);
        } else if (span->state != SPAN_ACTIVE) {
            absorb_returned(span);
            local_heap_review(span);
        }
    }
}

/* ---- Refilling a bin */

static void clear_slots(const struct span *span, size_t word, uint64_t slots)
{
    while (slots) {
        struct range run = span_take_run(span, word, &slots);
        memset((void *)run.start, 0, range_bytes(run));
    }
}

/* Needs no lock: a collection sweeps every active span before the world restarts. */
static bool advance_from(struct local_heap *heap, struct bin *bin, size_t word)
{
    struct span *span = bin->span;
    for (size_t end = span_word_count(span); word < end; word++) {
        uint64_t free = span->bits[word].free;
        if (!free)
            continue;
        bin->free = &span->bits[word].free;
        bin->base = block_start((struct block){span, word * 64});
        if (span->size_class < FIRST_WIDE_CLASS)
            heap->offered += bit_count(free) * span->slot_bytes;
        if (local_heap_clears_ahead(span->size_class) && !span->pristine)
            clear_slots(span, word, free);
        return true;
    }
    return false;
}

static void count_active(unsigned size_class, bool active)
{
    size_t bytes = span_units_for(size_class) * UNIT_BYTES;
    add_relaxed(&heap_usage.active_bytes, active ? bytes : -bytes);
}

static void retire(struct bin *bin)
{
    struct span *span = bin->span;
    *bin = (struct bin){.free = &no_free_slots};
    if (!span)
        return;
    span->state = SPAN_FULL;
    span->pristine = false;
    absorb_returned(span);
    local_heap_review(span);
}

static void activate(struct local_heap *heap, struct span *span)
{
    /* Blocks allocated from here on are unmarked, and a later sweep would take them. */
    sweep_span(span);
    span->state = SPAN_ACTIVE;
    store_relaxed(&span->settled, false);
    store_relaxed(&span->countdown, INT32_MAX);
    absorb_returned(span);
    heap->bins[span->size_class].span = span;
    heap->bins[span->size_class].slot_bytes = span->slot_bytes;
    heap->unreported_offer += span_count_free(span) * span->slot_bytes;
    if (heap->unreported_offer >= OFFER_BATCH_BYTES) {
        add_relaxed(&heap_usage.offered, heap->unreported_offer);
        heap->unreported_offer = 0;
    }
}

static struct span *take_partial(struct local_heap *heap, unsigned size_class)
{
    drain_inbox(heap);
    struct span *span = heap->partial[size_class];
    if (span)
        unlink_partial(span);
    return span;
}

/* Room in the spans of threads that have ended. */
static struct span *steal_partial(struct local_heap *thief, unsigned size_class)
{
    static struct local_heap *last_tried;
    struct local_heap *heap = load_relaxed(&last_tried);
    struct span *span = NULL;
    for (int tries = 0; tries < VACANT_HEAPS_TRIED && !span; tries++) {
        if (tries || !heap)
            heap = heap && heap->next ? heap->next : load_acquire(&local_heaps);
        if (!load_relaxed(&heap->vacant) || heap->noted != thief->noted ||
            !(load_relaxed(&heap->partial[size_class]) || load_relaxed(&heap->inbox)) ||
            !lock_try(&heap->lock))
            continue;
        if (heap->vacant && (span = take_partial(heap, size_class))) {
            store_relaxed(&span->fast_owner, NULL);
            store_relaxed(&span->owner, thief);
        }
        lock_release(&heap->lock);
    }
    store_relaxed(&last_tried, heap);
    return span;
}

/* Never 0, which stands for "not yet". */
static uint8_t epoch_mark(void)
{
    return (uint8_t)(load_relaxed(&heap_usage.epoch) / 2 | 0x80);
}

/* A class that has not filled a span lately may touch little of the next. That matters where the
 * aim is to keep a leaking program small. */
static bool is_in_light_use(const struct local_heap *heap, unsigned size_class)
{
    return load_relaxed(&heap_usage.held_bytes) && heap->busy_epochs[size_class] != epoch_mark();
}

static struct span *take_new(struct local_heap *heap, unsigned size_class, enum allowance allowance)
{
    struct span_shape shape = {.unit_count = span_units_for(size_class),
                               .slot_bytes = size_class_slot_bytes(size_class),
                               .size_class = size_class,
                               .noted = heap->noted};
    bool zero = false;
    if (!heap_may_grow(shape.unit_count * UNIT_BYTES, allowance) ||
        !(shape.start = unit_pool_take(shape.unit_count, is_in_light_use(heap, size_class), &zero)))
        return NULL;
    struct span *span = span_create(shape);
    if (!span) {
        unit_pool_give(shape.start, shape.unit_count);
        return NULL;
    }
    span->pristine = zero;
    span->untouched = zero ? UINT32_MAX : 0;
    store_relaxed(&span->owner, heap);
    span_publish(span);
    return span;
}

static struct span *find_span(struct local_heap *heap, unsigned size_class,
                              enum allowance allowance)
{
    if (!heap_may_grow(0, allowance))
        return NULL;
    struct span *span = take_partial(heap, size_class);
    if (!span && load_relaxed(&vacant_count))
        span = steal_partial(heap, size_class);
    return span ? span : take_new(heap, size_class, allowance);
}

static NOINLINE bool switch_span(struct local_heap *heap, unsigned size_class,
                                 enum allowance allowance)
{
    struct bin *bin = &heap->bins[size_class];
    lock_acquire(&heap->lock);
    heap->went_deep = true;
    bool had_span = bin->span != NULL;
    retire(bin);
    struct span *span = find_span(heap, size_class, allowance);
    if (span)
        activate(heap, span);
    heap->busy_epochs[size_class] = epoch_mark();
    if (had_span != (span != NULL))
        count_active(size_class, span != NULL);
    lock_release(&heap->lock);
    if (span && span->pristine)
        large_make_way(span_bytes(span));
    return span && advance_from(heap, bin, 0);
}

bool local_heap_advance(struct local_heap *heap, struct bin *bin)
{
    return bin->span &&
           advance_from(heap, bin, (size_t)((struct slot_bits *)bin->free - bin->span->bits) + 1);
}

bool local_heap_refill(struct local_heap *heap, unsigned size_class, enum allowance allowance)
{
    return local_heap_advance(heap, &heap->bins[size_class]) ||
           switch_span(heap, size_class, allowance);
}

void local_heap_rewind(struct local_heap *heap)
{
    heap->went_deep = true;
    heap->rewound_at = load_relaxed(&heap_usage.epoch);
    lock_acquire(&heap->lock);
    for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++) {
        struct bin *bin = &heap->bins[size_class];
        if (!bin->span || !absorb_returned(bin->span))
            continue;
        if (span_count_free(bin->span) < bin->span->slot_count) {
            advance_from(heap, bin, 0);
        } else {
            count_active(size_class, false);
            retire(bin);
        }
    }
    lock_release(&heap->lock);
}

/* ---- Freeing */

static void free_as_owner(struct block block)
{
    struct span *span = block.span;
    uint64_t *word = &span->bits[block.slot / 64].free;
    int32_t countdown = load_relaxed(&span->countdown) - 1;
    if (countdown > 0) {
        store_relaxed(&span->countdown, countdown);
        store_release(word, *word | slot_bit(block.slot));
        return;
    }
    struct local_heap *heap = span->owner;
    lock_acquire(&heap->lock);
    store_relaxed(word, *word | slot_bit(block.slot));
    local_heap_review(span);
    lock_release(&heap->lock);
}

/* The owner may be asleep or gone, so whoever thins a span out files or releases it. */
static NOINLINE void review_for_owner(struct span *span, struct local_heap *owner)
{
    if (!lock_try(&owner->lock))
        return;
    if (load_relaxed(&span->owner) == owner)
        local_heap_review(span);
    lock_release(&owner->lock);
}

static bool free_as_stranger(struct block block, struct local_heap *owner)
{
    struct span *span = block.span;
    size_t word = block.slot / 64;
    uint64_t bit = slot_bit(block.slot);
    uint64_t allocated = span_word_allocated(span, word);
    size_t quarter = size_min(span->slot_count, 64) / 4;
    if (__atomic_fetch_or(&span->shared[word].returned, bit, __ATOMIC_SEQ_CST) & bit)
        return false;
    notify_owner(span);
    bool thinned_out = allocated == bit || bit_count(allocated) == quarter;
    if (thinned_out && load_relaxed(&span->state) != SPAN_ACTIVE)
        review_for_owner(span, owner);
    return true;
}

bool local_heap_free(struct block block)
{
    struct local_heap *owner = load_relaxed(&block.span->owner);
    if (owner != local_heap)
        return owner && free_as_stranger(block, owner);
    free_as_owner(block);
    return true;
}

/* ---- Heaps */

void local_heap_flush(struct local_heap *heap)
{
    lock_acquire(&heap->lock);
    for (size_t size_class = 0; size_class < CLASS_COUNT; size_class++) {
        if (heap->bins[size_class].span)
            count_active((unsigned)size_class, false);
        retire(&heap->bins[size_class]);
    }
    drain_inbox(heap);
    lock_release(&heap->lock);
}

static void set_vacant(struct local_heap *heap, bool vacant)
{
    lock_acquire(&heap->lock);
    store_relaxed(&heap->vacant, vacant);
    lock_release(&heap->lock);
    add_relaxed(&vacant_count, vacant ? 1 : SIZE_MAX);
}

void local_heap_vacate(struct local_heap *heap)
{
    local_heap_flush(heap);
    set_vacant(heap, true);
}

struct local_heap *local_heap_acquire(bool noted)
{
    lock_acquire(&local_heaps_lock);
    struct local_heap *heap = load_relaxed(&vacant_count) ? local_heaps : NULL;
    while (heap && !(load_relaxed(&heap->vacant) && heap->noted == noted))
        heap = heap->next;
    if (heap) {
        set_vacant(heap, false);
    } else if ((heap = memory_take(sizeof *heap))) {
        for (size_t size_class = 0; size_class < CLASS_COUNT; size_class++)
            heap->bins[size_class].free = &no_free_slots;
        heap->noted = noted;
        heap->next = local_heaps;
        store_release(&local_heaps, heap);
    }
    lock_release(&local_heaps_lock);
    return heap;
}
