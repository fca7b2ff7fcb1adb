#include "scan/mark/verify.h"

#include "heap/declarations.h"
#include "heap/os/memory.h"
#include "heap/os/message.h"
#include "scan/hash.h"
#include "scan/mark/filter.h"

/* Of one scanned pointer, by the 4 bytes in which it starts. */
struct shadow {
    uint32_t signature;     /* of its value and of the major mark */
    uint32_t target_serial; /* of the span, if it pointed to an allocated block; else 0 */
};

#define SHADOWS_PER_UNIT (UNIT_BYTES / 4)

static struct area unit_shadows = {.limit = UNIT_LIMIT * sizeof(struct shadow *)};
static struct lock growth_lock;
static uint32_t major_number;
static bool shadows_incomplete;

void verify_forget_scans(void)
{
    major_number++;
    shadows_incomplete = false;
}

static struct shadow *shadow_of(const uint8_t *place)
{
    size_t unit = heap_unit_of((uintptr_t)place);
    size_t needed = (unit + 1) * sizeof(struct shadow *);
    struct shadow *shadows = needed <= load_acquire(&unit_shadows.mapped)
                                 ? load_acquire((struct shadow **)unit_shadows.bytes + unit)
                                 : NULL;
    if (!shadows) {
        lock_acquire(&growth_lock);
        if (area_ensure(&unit_shadows, needed)) {
            struct shadow **entry = (struct shadow **)unit_shadows.bytes + unit;
            shadows = *entry ? *entry : memory_take(SHADOWS_PER_UNIT * sizeof(struct shadow));
            store_release(entry, shadows);
        }
        shadows_incomplete |= !shadows;
        lock_release(&growth_lock);
    }
    return shadows ? shadows + (uintptr_t)place % UNIT_BYTES / 4 : NULL;
}

static uint32_t signature_of(uintptr_t pointer)
{
    return (uint32_t)hash_to_bits(pointer + ((uint64_t)major_number << 48), 32);
}

void verify_note_scan(const uint8_t *bytes, size_t count)
{
    if (!heap_has((uintptr_t)bytes))
        return;
    /* Also what points past the heap's present end, since the heap may grow to meet it. */
    for (const uint8_t *tag = bytes + FILTER_TAG_OFFSET; tag < bytes + count; tag++) {
        uintptr_t pointer = (*tag & 0x7f) == ZONE_TAG ? filter_address_at(tag) : 0;
        struct shadow *shadow = pointer >= HEAP_START ? shadow_of(tag - FILTER_TAG_OFFSET) : NULL;
        struct block target;
        bool allocated = shadow && heap_has(pointer) && block_find(pointer, &target) &&
                         block_is_allocated(target);
        if (shadow)
            *shadow = (struct shadow){signature_of(pointer), allocated ? target.span->serial : 0};
    }
}

static void verify_block(struct block block)
{
    const uint8_t *cursor = (const uint8_t *)block_start(block);
    const uint8_t *end = cursor + block_scanned_bytes(block);
    for (uintptr_t pointer; (pointer = filter_next_pointer(&cursor, end));) {
        struct block target;
        if (!block_find(pointer, &target) || !block_is_allocated(target) ||
            filter_is_stray(cursor - 1, pointer, target) || block_is_marked(target))
            continue;
        /* Of two that start in the same 4 bytes, only the later has a shadow. */
        const uint8_t *rest = cursor;
        if (filter_next_pointer(&rest, end) &&
            (uintptr_t)(rest - 1) / 4 == (uintptr_t)(cursor - 1) / 4)
            continue;
        const struct shadow *shadow = shadow_of(cursor - 1);
        if (!shadows_incomplete && (shadow->signature != signature_of(pointer) ||
                                    shadow->target_serial == target.span->serial))
            message_abort("internal error: the mark missed %p, which %p points to (%s)",
                          (void *)pointer, (const void *)(cursor - 1),
                          shadow->signature == signature_of(pointer) ? "lost card" : "lost write");
    }
}

void verify_marks(const struct stopped_world *world)
{
    (void)world;
    FOR_EACH_SPAN(span)
        for (size_t word = 0; word < span_word_count(span); word++)
            FOR_EACH_BIT(bit, span_word_live(span, word))
                verify_block((struct block){span, word * 64 + bit});
}
