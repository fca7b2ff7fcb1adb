#include "heap/span.h"

#include "heap/declarations.h"
#include "heap/os/lock.h"
#include "heap/os/memory.h"
#include "heap/settings.h"

#include <string.h>

/* The heap begins at a huge page that is as random as the kernel made the stack, within bounds that
 * keep other data from passing for an address. For the first GiB, byte 3 stays below 0x80, unlike
 * UTF-8 text or a fill pattern, and above ZONE_TAG, so that a pointer read two bytes early is none.
 * Byte 4 is odd, so a pointer's low bytes cannot complete an address with what lies before it. */
#define RANDOM_START_BITS ((uintptr_t)0x3e1fe00000)
#define FIXED_START_BITS ((uintptr_t)0x0120000000)

struct heap_range heap_range;
/* Guards the two tables and the storage for bits. Innermost but for the probation lock. */
static struct lock span_table_lock;

static struct area span_area = {UNIT_LIMIT * sizeof(struct span), (char *)SPAN_TABLE, 0};
static struct area head_area = {UNIT_LIMIT * sizeof(uint32_t), (char *)HEAD_TABLE, 0};
static_assert(UNIT_LIMIT * sizeof(struct span) <= TABLE_SLICE_BYTES, "the table fits its slice");

/* Bits of destroyed spans, by class and by whether notes follow, linked through the first word. */
static void *spare_bits[CLASS_COUNT + 1][2];

void span_table_start(void)
{
    uintptr_t stack_page = (uintptr_t)__builtin_frame_address(0) / (64 * KIB);
    heap_range.start =
        HEAP_START + FIXED_START_BITS + (stack_page * HUGE_PAGE_BYTES & RANDOM_START_BITS);
}

uintptr_t span_claim_addresses(size_t bytes, size_t alignment)
{
    lock_acquire(&span_table_lock);
    uintptr_t start = align_up(heap_range.start + size_max(heap_range.bytes, 1), alignment);
    bool fits = start < HEAP_END && bytes <= HEAP_END - start;
    size_t units = heap_unit_of(start + bytes);
    if (fits && area_ensure(&span_area, units * sizeof(struct span)) &&
        area_ensure(&head_area, units * sizeof(uint32_t)))
        store_release(&heap_range.bytes, units * UNIT_BYTES);
    else
        start = 0;
    lock_release(&span_table_lock);
    return start;
}

static void *take_bits(struct span_shape shape, size_t bytes)
{
    lock_acquire(&span_table_lock);
    void **spare = &spare_bits[shape.size_class][shape.noted];
    void *bits = *spare;
    if (bits)
        *spare = *(void **)bits;
    lock_release(&span_table_lock);
    return bits ? bits : memory_take(bytes);
}

struct span *span_create(struct span_shape shape)
{
    bool large = shape.size_class == CLASS_LARGE;
    size_t slots = large ? 1 : shape.unit_count * UNIT_BYTES / shape.slot_bytes;
    size_t words = (slots + 63) / 64;
    size_t bit_bytes = words * (sizeof(struct slot_bits) + sizeof(struct shared_bits));
    char *storage = take_bits(shape, bit_bytes + slots * heap_settings.note_bytes * shape.noted);
    if (!storage)
        return NULL;

    struct span *span = &SPAN_TABLE[heap_unit_of(shape.start)];
    span->start = shape.start;
    span->unit_count = (uint32_t)shape.unit_count;
    span->slot_bytes = shape.slot_bytes;
    span->slot_count = (uint16_t)slots;
    span->size_class = (uint8_t)shape.size_class;
    span->reciprocal = large ? 0 : ((uint64_t)1 << RECIPROCAL_SHIFT) / shape.slot_bytes + 1;
    span->bits = (struct slot_bits *)storage;
    span->shared = (struct shared_bits *)(span->bits + words);
    span->notes = shape.noted ? storage + bit_bytes : NULL;
    span->held_count = 0;
    span->age = 0;
    span->settled = false;
    span->serial = (uint16_t)(span->serial % UINT16_MAX + 1);
    span->disowned = 0;
    span->altered = 0;
    span->swept_epoch = (uint8_t)heap_usage.epoch;
    memset(storage, 0, bit_bytes);
    for (size_t word = 0; word < words && !large; word++)
        span->bits[word].free = span_word_mask(span, word);
    return span;
}

static void point_units(const struct span *span, size_t from, size_t to, uint32_t head)
{
    for (size_t unit = from; unit < to; unit++)
        store_release(&HEAD_TABLE[span - SPAN_TABLE + unit], head);
}

void span_publish(struct span *span)
{
    store_release(&span->extent, span->slot_count * span->slot_bytes);
    point_units(span, 0, span->unit_count, (uint32_t)(span - SPAN_TABLE));
    heap_usage_grow(span_bytes(span));
}

void span_set_units(struct span *span, size_t unit_count)
{
    point_units(span, span->unit_count, unit_count, (uint32_t)(span - SPAN_TABLE));
    point_units(span, unit_count, span->unit_count, 0);
    heap_usage_grow(unit_count * UNIT_BYTES - span_bytes(span));
    span->unit_count = (uint32_t)unit_count;
}

void span_destroy(struct span *span)
{
    if (declarations_of(span))
        declarations_discard(span);
    store_relaxed(&span->fast_owner, NULL);
    store_relaxed(&span->owner, NULL);
    span->state = SPAN_UNUSED;
    store_release(&span->extent, 0);
    span_set_units(span, 0);

    lock_acquire(&span_table_lock);
    void **spare = &spare_bits[span->size_class][span->notes != NULL];
    *(void **)span->bits = *spare;
    *spare = span->bits;
    lock_release(&span_table_lock);
}

struct span *span_next(const struct span *after)
{
    size_t end = load_acquire(&heap_range.bytes) / UNIT_BYTES;
    for (size_t unit = after ? (size_t)(after - SPAN_TABLE) + 1 : 1; unit < end; unit++)
        if (load_acquire(&HEAD_TABLE[unit]) == unit)
            return &SPAN_TABLE[unit];
    return NULL;
}

size_t span_count_free(const struct span *span)
{
    size_t count = 0;
    for (size_t word = 0; word < span_word_count(span); word++)
        count += bit_count(span_word_unallocated(span, word));
    return count;
}
