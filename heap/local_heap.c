#include "heap/local_heap.h"

#include "heap/filing.h"
#include "heap/large/large.h"
#include "heap/os/memory.h"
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
        if (span->size_class < FIRST_WIDE_CLASS) {
            heap->offered += bit_count(free) * span->slot_bytes;
            heap->offered_class = span->size_class;
        }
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
    filing_absorb_returned(span);
    filing_review(span);
}

static void activate(struct local_heap *heap, struct span *span)
{
    /* Blocks allocated from here on are unmarked, and a later sweep would take them. */
    sweep_span(span);
    span->state = SPAN_ACTIVE;
    store_relaxed(&span->settled, false);
    store_relaxed(&span->countdown, INT32_MAX);
    filing_absorb_returned(span);
    heap->bins[span->size_class].span = span;
    heap->bins[span->size_class].slot_bytes = span->slot_bytes;
    heap->unreported_offer += span_count_free(span) * span->slot_bytes;
    if (heap->unreported_offer >= OFFER_BATCH_BYTES) {
        add_relaxed(&heap_usage.offered, heap->unreported_offer);
        heap->unreported_offer = 0;
    }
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
        if (heap->vacant && (span = filing_take_partial(heap, size_class))) {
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
    struct span *span = filing_take_partial(heap, size_class);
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

NOINLINE void *bin_take_cleared(struct bin *bin)
{
    uint64_t free = *bin->free;
    void *block = bin_take(bin, free);
    /* Reused slots are cold, so the next one is fetched now. */
    if ((free &= free - 1)) {
        const char *next =
            (const char *)bin->base + (size_t)__builtin_ctzll(free) * bin->slot_bytes;
        for (size_t at = 0; at < size_min(bin->slot_bytes, KIB); at += 64)
            __builtin_prefetch(next + at, 1);
    }
    return bin->span->pristine && heap_settings.free_ignored ? block
                                                             : memset(block, 0, bin->slot_bytes);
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
        if (!bin->span || !filing_absorb_returned(bin->span))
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
    filing_review(span);
    lock_release(&heap->lock);
}

/* The owner may be asleep or gone, so whoever thins a span out files or releases it. */
static NOINLINE void review_for_owner(struct span *span, struct local_heap *owner)
{
    if (!lock_try(&owner->lock))
        return;
    if (load_relaxed(&span->owner) == owner)
        filing_review(span);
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
    filing_notify_owner(span);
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
    filing_drain_inbox(heap);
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
