#include "scan/copy/relocate.h"

#include "heap/heap.h"
#include "heap/os/memory.h"
#include "heap/sweep.h"
#include "scan/copy/pin_check.h"
#include "scan/copy/quarantine.h"
#include "scan/roots/mappings.h"
#include "scan/settings.h"
#include "scan/tracking/cards.h"

#include <string.h>
#include <sys/mman.h>

enum { AGE_LIMIT = 16 };

/* The places of all exact references to young blocks. */
static struct area places = {.limit = 64 * GIB};
static size_t place_count;
static bool places_lost;

static struct area young = {.limit = UNIT_LIMIT * sizeof(struct span *)};
static size_t young_count;

/* The survivor arenas and the old one: a heap for each age that a copy can have. */
static struct local_heap *arenas[AGE_LIMIT];

#define FOR_EACH_YOUNG(span)                                     \
    for (struct span **at_ = (struct span **)young.bytes, *span; \
         at_ < (struct span **)young.bytes + young_count && (span = *at_); at_++)

static uint64_t survivors_in(const struct span *span, size_t word)
{
    return span_word_live(span, word) & ~span->shared[word].held;
}

static bool has_survivors(const struct span *span)
{
    for (size_t word = 0; word < span_word_count(span); word++)
        if (survivors_in(span, word))
            return true;
    return false;
}

static bool enrol_young(void)
{
    young_count = 0;
    FOR_EACH_SPAN(span) {
        if (span->age >= heap_settings.tenure_age || !has_survivors(span))
            continue;
        if (!pin_check_enrol(span) ||
            !area_ensure(&young, (young_count + 1) * sizeof(struct span *)))
            return false;
        ((struct span **)young.bytes)[young_count++] = span;
    }
    return young_count > 0;
}

static void note_place(uintptr_t *place)
{
    if (area_ensure(&places, (place_count + 1) * sizeof place))
        ((uintptr_t **)places.bytes)[place_count++] = place;
    else
        places_lost = true;
}

static void check_contents(struct range blocks)
{
    pin_check_contents(blocks, note_place);
}

/* A reference can be rewritten only where nothing else may be writing, and writing is allowed. */
static enum refusal check_place(const struct stopped_world *world, uintptr_t place)
{
    struct block holder;
    const struct mapping *mapping = world->heap_has_protected_pages ? mapping_at(place) : NULL;
    if (mapping && !(mapping->protection & PROT_WRITE))
        return REFUSED_REPROTECTED;
    if (!block_find(place, &holder))
        return NOT_REFUSED;
    /* Probation would take the write for the program's. */
    return block_is_held(holder) ? REFUSED_HIDDEN : pin_check_pages(holder.span);
}

static void pin_targets_of_fixed_places(const struct stopped_world *world)
{
    for (uintptr_t **place = (uintptr_t **)places.bytes;
         place < (uintptr_t **)places.bytes + place_count; place++) {
        struct block target;
        enum refusal refusal = check_place(world, (uintptr_t)*place);
        if (refusal && block_find(**place, &target) && !*pin_check_verdict(target))
            *pin_check_verdict(target) = refusal;
    }
}

static bool find_references(const struct stopped_world *world, bool minor)
{
    place_count = 0;
    places_lost = false;
    if (pin_check_roots(world))
        return false;
    if (minor) {
        cards_visit_marked(check_contents);
        FOR_EACH_YOUNG(span)
            pin_check_marked(span, note_place);
    } else {
        FOR_EACH_SPAN(span)
            pin_check_marked(span, note_place);
    }
    pin_targets_of_fixed_places(world);
    return !places_lost;
}

/* The copy's span is given the age that the sweep will turn into the right one. */
static uintptr_t make_room_for(const struct span *from, bool minor)
{
    uint8_t age = minor ? from->age : (uint8_t)(heap_settings.tenure_age - 1);
    if (!arenas[age] && !(arenas[age] = local_heap_acquire(false)))
        return 0;
    struct block copy;
    void *address =
        heap_allocate(arenas[age], (struct request){.bytes = from->slot_bytes - 1}, WITHIN_MAXIMUM);
    if (!address || !block_find((uintptr_t)address, &copy))
        return 0;
    /* The slot may carry the mark of a block that was freed. It is marked once it holds the copy.
     */
    copy.span->bits[copy.slot / 64].marked &= ~slot_bit(copy.slot);
    copy.span->age = (uint8_t)size_max(copy.span->age, age);
    return (uintptr_t)address;
}

static bool is_address(uintptr_t verdict)
{
    return verdict >= REFUSAL_COUNT;
}

static void assign_addresses(struct span *span, bool minor)
{
    for (size_t word = 0; word < span_word_count(span); word++)
        FOR_EACH_BIT(bit, survivors_in(span, word)) {
            uintptr_t *verdict = pin_check_verdict((struct block){span, word * 64 + bit});
            if (*verdict)
                copy_totals.pinned_bytes[*verdict] += span->slot_bytes;
            else
                *verdict = make_room_for(span, minor);
        }
}

/* A place may be listed twice, and the second time it already holds the new address. */
static void rewrite_references(void)
{
    for (uintptr_t **place = (uintptr_t **)places.bytes;
         place < (uintptr_t **)places.bytes + place_count; place++) {
        struct block target;
        const uintptr_t *verdict = block_find(**place, &target) ? pin_check_verdict(target) : NULL;
        if (verdict && is_address(*verdict))
            **place = *verdict;
    }
}

static void copy_blocks(struct span *span)
{
    for (size_t word = 0; word < span_word_count(span); word++)
        FOR_EACH_BIT(bit, survivors_in(span, word)) {
            struct block block = {span, word * 64 + bit};
            struct block copy;
            uintptr_t address = *pin_check_verdict(block);
            if (!is_address(address) || !block_find(address, &copy))
                continue;
            memcpy((void *)address, (const void *)block_start(block), span->slot_bytes);
            copy.span->bits[copy.slot / 64].marked |= slot_bit(copy.slot);
        }
}

/* A span may also have taken copies. They look dead until they are made, so that comes first. */
static void vacate_blocks(struct span *span)
{
    uint64_t vacated[MOST_SPAN_WORDS] = {0};
    size_t bytes = 0;
    for (size_t word = 0; word < span_word_count(span); word++) {
        FOR_EACH_BIT(bit, survivors_in(span, word))
            if (is_address(*pin_check_verdict((struct block){span, word * 64 + bit})))
                vacated[word] |= slot_bit(bit);
        span->bits[word].marked &= ~vacated[word];
        bytes += bit_count(vacated[word]) * span->slot_bytes;
    }
    copy_totals.copied_bytes += bytes;
    copy_totals.relocated_bytes += bytes;
    /* The slots are no garbage, so they serve no probation. */
    if (bytes && !(gc_settings.copy_check && quarantine_take(span, vacated)))
        for (size_t word = 0; word < span_word_count(span); word++)
            sweep_reclaim(span, word, vacated[word]);
}

void relocate_young(const struct stopped_world *world, bool minor)
{
    if (!pin_check_begin(world) || !enrol_young() || !find_references(world, minor))
        return;
    /* No thread runs, and none was inside the allocator's locks, so it may be used as ever. */
    heap_unlock_all();
    FOR_EACH_YOUNG(span)
        assign_addresses(span, minor);
    for (size_t age = 0; age < AGE_LIMIT; age++)
        if (arenas[age])
            local_heap_flush(arenas[age]);
    heap_lock_all(FOREVER);
    rewrite_references();
    FOR_EACH_YOUNG(span)
        copy_blocks(span);
    FOR_EACH_YOUNG(span)
        vacate_blocks(span);
    area_shrink(&places, MIB);
}
