/* Counts references among the garbage, and lets go of blocks as reference counting would. What is
 * left lies in a cycle or hangs from one. */
#include "heap/declarations.h"
#include "heap/os/memory.h"
#include "scan/assess/study.h"
#include "scan/mark/contents.h"
#include "scan/slot_numbers.h"

#define LET_GO UINT32_MAX

static struct area counts = {.limit = 64 * GIB};
static struct area unreferenced = {.limit = 64 * GIB};
static size_t unreferenced_count;
static size_t remaining_bytes;

static uint32_t *count_of(struct block block)
{
    return (uint32_t *)counts.bytes + slot_number(block);
}

/* A pointer from a block into itself would not be a counted one. */
INLINE bool find_target(const uint8_t *place, uintptr_t address, const struct block *from,
                        struct block *target)
{
    return (uintptr_t)place % sizeof address == 0 && heap_has(address) &&
           block_find(address, target) &&
           (span_word_dead(target->span, target->slot / 64) & slot_bit(target->slot)) &&
           (target->span != from->span || target->slot != from->slot);
}

INLINE void add_reference(const uint8_t *place, uintptr_t address, bool mangled, const void *from)
{
    struct block target;
    if (!mangled && find_target(place, address, from, &target))
        ++*count_of(target);
}

static void let_go(struct block block)
{
    *count_of(block) = LET_GO;
    remaining_bytes -= block.span->slot_bytes;
    if (area_ensure(&unreferenced, (unreferenced_count + 1) * sizeof block))
        ((struct block *)unreferenced.bytes)[unreferenced_count++] = block;
}

INLINE void drop_reference(const uint8_t *place, uintptr_t address, bool mangled, const void *from)
{
    struct block target;
    if (!mangled && find_target(place, address, from, &target) && --*count_of(target) == 0)
        let_go(target);
}

static void count_references(struct block block)
{
    remaining_bytes += block.span->slot_bytes;
    contents_each_reference(block_start(block), block_scanned_bytes(block), add_reference, &block);
}

static void peel_from(struct block first)
{
    if (*count_of(first) == 0)
        let_go(first);
    while (unreferenced_count) {
        struct block block = ((struct block *)unreferenced.bytes)[--unreferenced_count];
        contents_each_reference(block_start(block), block_scanned_bytes(block), drop_reference,
                                &block);
    }
}

INLINE void for_each_dead_block(void (*visit)(struct block))
{
    FOR_EACH_SPAN(span)
        for (size_t word = 0; word < span_word_count(span); word++)
            FOR_EACH_BIT(bit, span_word_dead(span, word))
                visit((struct block){span, word * 64 + bit});
}

void cycles_study(void)
{
    if (slot_array_make(&counts, sizeof(uint32_t))) {
        remaining_bytes = 0;
        for_each_dead_block(count_references);
        study.garbage_bytes += remaining_bytes;
        for_each_dead_block(peel_from);
        study.cyclic_bytes += remaining_bytes;
    }
    slot_array_release(&counts);
    area_shrink(&unreferenced, 0);
}
