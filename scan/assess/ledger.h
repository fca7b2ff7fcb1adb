/* The ledger of an assessment sets what the program says of each block, by freeing it, against
 * what marks say. A block is reused only when both agree. One that a mark alone finds dead is held
 * for good, so whatever the program does to it later is harmless, and proves a hidden pointer. */
#pragma once

#include "heap/checksum.h"
#include "heap/os/memory.h"
#include "scan/assess/account.h"
#include "scan/assess/histogram.h"
#include "scan/hash.h"

enum standing {
    STANDING_LIVE,
    STANDING_SHELTERED, /* live, but once reached only through freed blocks */
    STANDING_FREED,
    STANDING_FREED_UNWATCHED, /* not sampled, or already counted as written */
    /* These are held. */
    STANDING_DEAD,
    STANDING_REAPPEARED, /* the last probe found it again */
    STANDING_PROVEN,     /* already counted as hidden */
};

/* A span's histories follow its notes. That of a free slot is live, since a thread may be stopped
 * between taking a slot and opening its history. */
struct history {
    /* While it is live: account_clock() at its birth. Once freed: the time, for a sample; else 0.
     */
    _Alignas(8) uint32_t since;
    uint16_t checksum; /* while it is live: whether it will go unwatched once freed */
    uint8_t standing;
    uint8_t marks_at_birth; /* the low bits of ledger.marks */
};

/* From the weakest to the strongest. */
enum evidence {
    EVIDENCE_NONE,
    EVIDENCE_REAPPEARED,
    EVIDENCE_WRITTEN,
    EVIDENCE_RESIZED,
    EVIDENCE_FREED
};

/* What has been found about the blocks of one site. */
struct site_record {
    struct amount hidden;
    struct amount reappeared;
    struct amount written_after_free;
    struct amount freed_twice;
    uint32_t revealed_by; /* sites of the calls */
    uint32_t freed_again_by;
    uint32_t reappeared_at; /* see reappearance.c */
    uint32_t opened;        /* stops at ALWAYS_WATCHED, so that threads only read it from then on */
    uint16_t suspicion;
    uint8_t evidence;
};

extern struct ledger {
    uint32_t marks; /* completed, by collections and probes */
    bool any_hidden;
    size_t sheltered_frees; /* each shows a block that would have been lost with free honoured */
    struct area records;    /* by site */
    struct site_record throwaway;
    struct histogram promptness;
} ledger;

INLINE struct history *history_of(struct block block)
{
    return (struct history *)((struct note *)block.span->notes + block.span->slot_count) +
           block.slot;
}

INLINE bool history_is_freed(const struct history *history)
{
    return history->standing == STANDING_FREED || history->standing == STANDING_FREED_UNWATCHED;
}

INLINE uint64_t ledger_freed_among(struct span *span, size_t word, uint64_t slots)
{
    const struct history *first = history_of((struct block){span, word * 64});
    uint64_t freed = 0;
    FOR_EACH_BIT(bit, slots)
        freed |= (uint64_t)history_is_freed(first + bit) << bit;
    return freed;
}

INLINE uint16_t ledger_checksum(struct block block, bool freed)
{
    /* Every block is freed, so few bytes must do. */
    size_t prefix_bytes = freed ? 16 * KIB : HELD_PREFIX_BYTES;
    uint64_t sum = slots_checksum(block.span, block.slot / 64, slot_bit(block.slot), prefix_bytes);
    return (uint16_t)hash_to_bits(sum, 16);
}

/* In steps of 4 microseconds, and never 0. */
INLINE uint32_t ledger_stamp(uint64_t time)
{
    return (uint32_t)(time >> 12) | 1;
}

/* Writable; a throwaway one if there was no room for it. */
INLINE struct site_record *ledger_site(uint32_t site)
{
    return likely(site < load_acquire(&ledger.records.mapped) / sizeof(struct site_record))
               ? (struct site_record *)ledger.records.bytes + site
               : &ledger.throwaway;
}

/* Checksums are dear, so of a busy site's later blocks only a sample is watched after its free. */
INLINE bool ledger_goes_unwatched(const struct account *account, uint32_t site)
{
    enum { ALWAYS_WATCHED = 100000, SAMPLE_BITS = 4 };
    uint32_t *opened = &ledger_site(site)->opened;
    if (likely(load_relaxed(opened) >= ALWAYS_WATCHED))
        return hash_to_bits(account->allocated.blocks / 64, SAMPLE_BITS);
    store_relaxed(opened, load_relaxed(opened) + 1);
    return false;
}

INLINE void ledger_open(struct account *account, struct block block, uint32_t site)
{
    *history_of(block) = (struct history){.since = account_clock(account),
                                          .checksum = ledger_goes_unwatched(account, site),
                                          .marks_at_birth = (uint8_t)load_relaxed(&ledger.marks)};
    amount_add(&account->allocated, (struct amount){block.span->slot_bytes, 1});
    account->unposted_allocation += block.span->slot_bytes;
}

/* Counts the free of a live block. */
INLINE void ledger_count_free(struct account *account, struct block block)
{
    struct history *history = history_of(block);
    struct amount amount = {block.span->slot_bytes, 1};
    bool checked = history->marks_at_birth != (uint8_t)load_relaxed(&ledger.marks);
    amount_add(&account->freed, amount);
    amount_add(&account->checked, (struct amount){checked * amount.bytes, checked});
    account->unposted_frees += amount.bytes;
    account_note_death(account, history->since, amount.bytes);
}

/* Leaves it to the sweeps. `stamp` may be 0. */
INLINE void ledger_close(struct block block, uint32_t stamp)
{
    struct history closed = {stamp, 0, STANDING_FREED_UNWATCHED};
    if (unlikely(!history_of(block)->checksum))
        closed = (struct history){stamp, ledger_checksum(block, true), STANDING_FREED};
    __atomic_store(history_of(block), &closed, __ATOMIC_RELAXED);
}

/* The call at this site has passed a block that is not live to free() or the like. Records what
 * that proves, and makes the block live again. */
void ledger_revive(struct block block, enum evidence evidence, uint32_t call_site);

/* Holds those of the dead slots that are not freed, and returns the others. The caller holds the
 * span's lock. */
uint64_t ledger_hold_unfreed(struct span *span, size_t word, uint64_t dead);

/* For heap_settings.judge: the same, for slots that are about to be reused. */
uint64_t ledger_judge(struct span *span, size_t word, uint64_t dead);

/* With the world stopped: looks for writes to all blocks that are freed or held. Returns the bytes
 * that were asked for of the held ones. */
size_t ledger_audit(void);

void ledger_add_evidence(struct site_record *record, enum evidence evidence, uint32_t call_site);

/* For sites below `site_limit`. Callers are serialised. */
void ledger_make_room(uint32_t site_limit);

void ledger_after_fork(void);
