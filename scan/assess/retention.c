#include "heap/declarations.h"
#include "heap/heap.h"
#include "heap/os/memory.h"
#include "heap/sweep.h"
#include "scan/assess/study.h"
#include "scan/mark/contents.h"
#include "scan/roots/all_roots.h"
#include "scan/slot_numbers.h"

/* Retained blocks may pass the unfreed ones by this much. Beyond it, keeping them is the risk. */
#define TOLERATED_BYTES (512 * MIB)
/* A large block with a pointer into its middle for each so many bytes is a pool. */
#define POOL_GRAIN_BYTES KIB

struct pending {
    uintptr_t start;
    uint32_t finding;
};

struct pending_stack {
    struct area storage;
    size_t count;
};

/* For each slot: 0 until it is seen, then 1 plus the pointers into its middle. */
static struct area visits = {.limit = 64 * GIB};
/* Freed blocks wait for all others, so that a chain has only stale links that matter. */
static struct pending_stack unfreed = {.storage.limit = 32 * GIB};
static struct pending_stack freed = {.storage.limit = 32 * GIB};
static struct area retainers = {.limit = 4 * GIB};
static size_t traced_bytes;
/* All that the roots reach without passing through a freed block has been seen. */
static bool past_freed;

static uint64_t retained_in(struct span *span, size_t word)
{
    return ledger_freed_among(span, word, span_word_live(span, word));
}

static void cut_retention(void)
{
    study.retention_was_cut = true;
    /* Only a collection files the room that this makes. */
    store_relaxed(&heap_settings.budget_bytes, 0);
    store_relaxed(&heap_settings.budget_offered, 0);
    FOR_EACH_SPAN(span)
        for (size_t word = 0; word < span_word_count(span); word++) {
            uint64_t slots = ledger_judge(span, word, retained_in(span, word));
            sweep_reclaim(span, word, slots);
            add_relaxed(&heap_usage.reclaimed_bytes, bit_count(slots) * span->slot_bytes);
        }
}

size_t retention_measure(void)
{
    size_t requested = 0;
    size_t slot_bytes = 0;
    size_t disownable_bytes = 0;
    FOR_EACH_SPAN(span)
        for (size_t word = 0; word < span_word_count(span); word++)
            FOR_EACH_BIT(bit, retained_in(span, word)) {
                requested += note_requested((struct block){span, word * 64 + bit});
                slot_bytes += span->slot_bytes;
                if (span->slot_bytes >= DISOWNED_SLOT_BYTES)
                    disownable_bytes += span->slot_bytes;
            }
    study.overdue_bytes = size_minus(disownable_bytes, STALE_LIMIT_BYTES);
    if (slot_bytes > TOLERATED_BYTES + load_relaxed(&traffic.peak_unfreed_bytes))
        cut_retention();
    return requested;
}

static uint32_t *visits_of(struct block block)
{
    return (uint32_t *)visits.bytes + slot_number(block);
}

struct source {
    uint32_t parent;
    const struct root *root; /* if there is no parent */
    struct holder holder;
};

static NOINLINE void reach(struct block block, const uint8_t *place, const struct source *source)
{
    /* The kind tells freed blocks from the others. */
    bool is_freed = history_is_freed(history_of(block));
    enum leak_kind kind = is_freed ? LEAK_POSSIBLE : LEAK_REACHABLE;
    struct holder holder = source->holder;
    if (source->root)
        holder.address += (uintptr_t)(place - (const uint8_t *)source->root->contents);
    uint32_t finding = source->root ? finding_for_root(kind, note_of(block)->site, holder)
                                    : finding_in_chain(kind, note_of(block)->site, source->parent);
    struct pending_stack *stack = is_freed ? &freed : &unfreed;
    if (!finding || !area_ensure(&stack->storage, (stack->count + 1) * sizeof(struct pending)))
        return;
    ((struct pending *)stack->storage.bytes)[stack->count++] =
        (struct pending){block_start(block), finding};
    if (is_freed) {
        amount_add(&finding_get(finding)->amount, (struct amount){note_requested(block), 1});
        traced_bytes += note_requested(block);
    } else if (past_freed && history_of(block)->standing == STANDING_LIVE) {
        history_of(block)->standing = STANDING_SHELTERED;
    }
}

INLINE void follow(const uint8_t *place, uintptr_t address, bool mangled, const void *source)
{
    (void)mangled;
    for (uintptr_t at = address; at <= address + (address & 8); at += 8) {
        struct block block;
        if (!heap_has(at) || !block_find(at, &block) || !block_is_allocated(block))
            continue;
        uint32_t *seen = visits_of(block);
        if (!*seen)
            reach(block, place, source);
        *seen += !*seen || (at == address && at != block_start(block));
    }
}

static void follow_root(const struct root *root, struct holder holder)
{
    filter_each_reference(root->contents, range_bytes(root->range), follow,
                          &(struct source){0, root, holder});
}

static void drain(void)
{
    while (unfreed.count || freed.count) {
        struct pending_stack *stack = unfreed.count ? &unfreed : &freed;
        past_freed |= stack == &freed;
        struct pending next = ((struct pending *)stack->storage.bytes)[--stack->count];
        struct block block;
        if (block_find(next.start, &block))
            contents_each_reference(next.start, block_scanned_bytes(block), follow,
                                    &(struct source){.parent = next.finding});
    }
}

static void keep_retainers(void)
{
    study.traced_retained_bytes = traced_bytes;
    study.retainer_count = 0;
    for (uint32_t number = 1; number <= findings_count(); number++) {
        const struct finding *finding = finding_get(number);
        if (finding->amount.blocks &&
            area_ensure(&retainers, (study.retainer_count + 1) * sizeof(struct retainer)))
            ((struct retainer *)retainers.bytes)[study.retainer_count++] =
                (struct retainer){finding->amount, finding->site, finding_chain(finding)};
    }
    study.retainers = (struct retainer *)retainers.bytes;
}

static size_t pool_bytes(void)
{
    size_t bytes = 0;
    FOR_EACH_SPAN(span)
        if (span->size_class == CLASS_LARGE &&
            *visits_of((struct block){span, 0}) > span->slot_bytes / POOL_GRAIN_BYTES)
            bytes += span->slot_bytes;
    return bytes;
}

void retention_trace(const struct stopped_world *world)
{
    past_freed = false;
    traced_bytes = unfreed.count = freed.count = 0;
    if (slot_array_make(&visits, sizeof(uint32_t)) && !all_roots_visit(world, follow_root)) {
        drain();
        if (traced_bytes > study.traced_retained_bytes)
            keep_retainers();
        study.allocated_pool_bytes = size_max(study.allocated_pool_bytes, pool_bytes());
    }
    findings_clear();
    slot_array_release(&visits);
    area_shrink(&unfreed.storage, 0);
    area_shrink(&freed.storage, 0);
}
