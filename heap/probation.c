#include "heap/probation.h"

#include "heap/checksum.h"
#include "heap/os/memory.h"
#include "heap/os/message.h"
#include "heap/settings.h"
#include "heap/sweep.h"

#include <string.h>

/* Slots of one word that were found dead together. While its class is not spared, they are all
 * still held, and so the span still exists. */
struct entry {
    uint64_t slots; /* 0 once the entry is settled */
    uint64_t checksum;
    uint32_t unit;
    uint32_t batch; /* heap_usage.epoch of the sweep */
    uint16_t word;
    uint8_t size_class;
};

/* The innermost lock. */
static struct lock probation_lock;

/* Oldest first. Entries are added and removed under probation_lock. Those that are there belong to
 * probation_settle(). */
static struct area queue = {.limit = 16 * GIB};
static size_t entry_count;

/* What counts against the budget: the slots, but at most a quarter more than the program can have
 * asked for, so that tiny blocks are not charged double. */
static size_t charged_bytes;
static size_t reclaimed_since_audit;

static bool spared[CLASS_COUNT + 1];
static bool any_spared;
/* What spared blocks point to is safe only once a mark has started from them. */
static uint32_t no_release_before_epoch;

static struct entry *entries(void)
{
    return (struct entry *)queue.bytes;
}

static size_t queue_length(void)
{
    return load_acquire(&entry_count);
}

bool probation_spares(unsigned size_class)
{
    return load_relaxed(&spared[size_class]);
}

bool probation_spares_any(void)
{
    return load_relaxed(&any_spared);
}

static size_t charge_for(const struct span *span, uint64_t slots)
{
    if (span->size_class == CLASS_LARGE)
        return bit_count(slots) * size_max(span->slot_bytes, span_bytes(span) / 2);
    size_t least_request =
        span->size_class ? size_class_slot_bytes(span->size_class - 1u) : sizeof(void *);
    return bit_count(slots) * size_min(span->slot_bytes, least_request + least_request / 4);
}

static uint64_t checksum(struct span *span, size_t word, uint64_t slots)
{
    return slots_checksum(span, word, slots, HELD_PREFIX_BYTES);
}

void probation_hold(struct span *span, size_t word, uint64_t slots)
{
    if (probation_spares(span->size_class))
        return;
    struct entry entry = {slots,
                          checksum(span, word, slots),
                          (uint32_t)(span - SPAN_TABLE),
                          heap_usage.epoch,
                          (uint16_t)word,
                          span->size_class};
    lock_acquire(&probation_lock);
    bool queued = area_ensure(&queue, (entry_count + 1) * sizeof entry);
    if (queued) {
        entries()[entry_count] = entry;
        store_release(&entry_count, entry_count + 1);
    }
    lock_release(&probation_lock);
    if (!queued)
        return;
    sweep_hold(span, word, slots);
    add_relaxed(&charged_bytes, charge_for(span, slots));
}

/* Returns those of the slots that were still held. The caller holds the span's lock. */
static uint64_t let_go(struct span *span, size_t word, uint64_t slots)
{
    slots = sweep_let_go(span, word, slots);
    add_relaxed(&charged_bytes, -charge_for(span, slots));
    return slots;
}

static void spare(const struct span *span, const char *evidence)
{
    if (__atomic_exchange_n(&spared[span->size_class], true, __ATOMIC_SEQ_CST))
        return;
    store_relaxed(&any_spared, true);
    store_relaxed(&no_release_before_epoch, heap_usage.epoch + 1);
    bool large = span->size_class == CLASS_LARGE;
    message_print("the program hides pointers: it %s a block that nothing pointed to; "
                  "blocks of %s %zu bytes will not be reclaimed",
                  evidence, large ? "at least" : "about",
                  large ? LARGE_REQUEST_BYTES : span->slot_bytes - 1);
}

NOINLINE void probation_caught(struct block block)
{
    struct lock *lock = span_lock(block.span);
    if (!lock)
        return;
    spare(block.span, "freed or resized");
    let_go(block.span, block.slot / 64, slot_bit(block.slot));
    lock_release(lock);
}

/* Each thread has wide spans of its own, so their holes add up. Faulting these pages in again costs
 * what the leak would have cost on glibc. */
static void drop_pages(const struct span *span, uint64_t slots)
{
    while (slots) {
        struct range run = span_take_run(span, 0, &slots);
        struct range pages = {align_up(run.start, PAGE_BYTES), align_down(run.end, PAGE_BYTES)};
        memory_purge(pages.start, range_bytes(pages));
    }
}

enum step { RESCUE, AUDIT, RECLAIM };

static void take_step(struct entry *entry, struct span *span, enum step step)
{
    uint64_t reappeared = span->bits[entry->word].marked & entry->slots;
    if (!probation_spares(entry->size_class) && (step == AUDIT || reappeared) &&
        span_is_readable(span) && checksum(span, entry->word, entry->slots) != entry->checksum)
        spare(span, "wrote to");
    if (probation_spares(entry->size_class)) {
        let_go(span, entry->word, entry->slots);
        entry->slots = 0;
    } else if (reappeared) {
        /* That may be chance, so it rescues just those blocks. */
        let_go(span, entry->word, reappeared);
        entry->slots &= ~reappeared;
        entry->checksum = checksum(span, entry->word, entry->slots);
    } else if (step == RECLAIM) {
        uint64_t slots = let_go(span, entry->word, entry->slots);
        entry->slots = 0;
        reclaimed_since_audit += charge_for(span, slots);
        add_relaxed(&heap_usage.reclaimed_bytes, bit_count(slots) * span->slot_bytes);
        if (span->size_class >= FIRST_WIDE_CLASS && span->size_class != CLASS_LARGE)
            drop_pages(span, slots);
        sweep_reclaim(span, entry->word, slots);
    }
}

static void for_entries(size_t from, size_t to, enum step step)
{
    while (from < to) {
        uint32_t unit = entries()[from].unit;
        struct span *span = &SPAN_TABLE[unit];
        struct lock *lock = span_lock(span);
        for (; from < to && entries()[from].unit == unit; from++) {
            struct entry *entry = &entries()[from];
            if (!lock || span->size_class != entry->size_class)
                entry->slots = 0;
            if (entry->slots)
                take_step(entry, span, step);
        }
        if (lock && step == RECLAIM)
            span_review(span);
        if (lock)
            lock_release(lock);
    }
}

static size_t batch_end(size_t from)
{
    size_t end = from;
    while (end < queue_length() && entries()[end].batch == entries()[from].batch)
        end++;
    return end;
}

static bool may_release(size_t oldest)
{
    return oldest < queue_length() && entries()[oldest].batch != heap_usage.epoch &&
           load_relaxed(&charged_bytes) > heap_settings.probation_bytes &&
           heap_usage.epoch >= load_relaxed(&no_release_before_epoch);
}

void probation_settle(void)
{
    static bool ever_audited;
    for_entries(0, queue_length(), RESCUE);
    /* A write to any held block speaks for the older ones of its class too. */
    bool audit_all =
        may_release(0) && (!ever_audited || reclaimed_since_audit > heap_settings.probation_bytes);
    if (audit_all) {
        size_t end = queue_length();
        /* The newest checksums were taken a moment ago. */
        while (end && entries()[end - 1].batch == heap_usage.epoch)
            end--;
        for_entries(0, end, AUDIT);
        ever_audited = true;
        reclaimed_since_audit = 0;
    }
    for (size_t oldest = 0; may_release(oldest); oldest = batch_end(oldest)) {
        if (!audit_all)
            for_entries(oldest, batch_end(oldest), AUDIT);
        if (may_release(oldest))
            for_entries(oldest, batch_end(oldest), RECLAIM);
    }

    lock_acquire(&probation_lock);
    size_t kept = 0;
    for (size_t at = 0; at < entry_count; at++)
        if (entries()[at].slots)
            entries()[kept++] = entries()[at];
    entry_count = kept;
    area_shrink(&queue, 4 * kept * sizeof(struct entry) + 1);
    lock_release(&probation_lock);
}
