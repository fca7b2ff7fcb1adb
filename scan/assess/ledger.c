#include "scan/assess/ledger.h"

#include "heap/os/clock.h"
#include "heap/os/memory.h"
#include "heap/sweep.h"

struct ledger ledger BULKY;

void ledger_make_room(uint32_t site_limit)
{
    ledger.records.limit = 16 * GIB;
    area_ensure(&ledger.records, site_limit * sizeof(struct site_record));
}

static struct site_record *record_of(struct block block)
{
    return ledger_site(note_of(block)->site);
}

static void count(struct amount *amount, struct block block)
{
    add_relaxed(&amount->bytes, note_requested(block));
    add_relaxed(&amount->blocks, 1);
}

void ledger_add_evidence(struct site_record *record, enum evidence evidence, uint32_t call_site)
{
    store_relaxed(&ledger.any_hidden, true);
    if (evidence <= load_relaxed(&record->evidence))
        return;
    store_relaxed(&record->revealed_by, call_site);
    store_relaxed(&record->evidence, (uint8_t)evidence);
}

static void convict(struct block block, enum evidence evidence, uint32_t call_site)
{
    if (history_of(block)->standing != STANDING_PROVEN)
        count(&record_of(block)->hidden, block);
    history_of(block)->standing = STANDING_PROVEN;
    ledger_add_evidence(record_of(block), evidence, call_site);
}

INLINE bool was_written(struct block block, bool freed)
{
    return ledger_checksum(block, freed) != history_of(block)->checksum &&
           span_is_readable(block.span);
}

INLINE void audit_freed(struct block block)
{
    if (history_of(block)->standing == STANDING_FREED && unlikely(was_written(block, true))) {
        history_of(block)->standing = STANDING_FREED_UNWATCHED;
        count(&record_of(block)->written_after_free, block);
    }
}

NOINLINE void ledger_revive(struct block block, enum evidence evidence, uint32_t call_site)
{
    struct lock *lock = span_lock(block.span);
    if (!lock)
        return;
    struct account *account = account_of(local_heap);
    if (history_is_freed(history_of(block))) {
        audit_freed(block);
        count(&record_of(block)->freed_twice, block);
        store_relaxed(&record_of(block)->freed_again_by, call_site);
        account->unposted_allocation += block.span->slot_bytes;
    } else if (sweep_let_go(block.span, block.slot / 64, slot_bit(block.slot))) {
        convict(block, evidence, call_site);
    } else if (history_of(block)->standing == STANDING_SHELTERED) {
        add_relaxed(&ledger.sheltered_frees, 1);
    }
    *history_of(block) = (struct history){.since = account_clock(account),
                                          .marks_at_birth = (uint8_t)load_relaxed(&ledger.marks)};
    lock_release(lock);
}

uint64_t ledger_hold_unfreed(struct span *span, size_t word, uint64_t dead)
{
    uint64_t freed = ledger_freed_among(span, word, dead);
    if (likely(freed == dead))
        return freed;
    sweep_hold(span, word, dead & ~freed);
    FOR_EACH_BIT(bit, dead & ~freed) {
        struct block block = {span, word * 64 + bit};
        struct history *history = history_of(block);
        account_note_death(&shared_account, history->since, span->slot_bytes);
        history->checksum = ledger_checksum(block, false);
        /* A free that comes just now wins. */
        uint8_t live = load_relaxed(&history->standing);
        if (live > STANDING_SHELTERED ||
            !__atomic_compare_exchange_n(&history->standing, &live, STANDING_DEAD, false,
                                         __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            sweep_let_go(span, word, slot_bit(bit));
    }
    return freed;
}

uint64_t ledger_judge(struct span *span, size_t word, uint64_t dead)
{
    /* The clock is too slow to be read for every word, so only some are timed. */
    enum { WORDS_PER_TIMING = 7 };
    static THREAD_LOCAL unsigned words;
    uint64_t began = ++words % WORDS_PER_TIMING ? 0 : clock_now();
    uint64_t freed = ledger_hold_unfreed(span, word, dead);
    FOR_EACH_BIT(bit, freed) {
        struct block block = {span, word * 64 + bit};
        audit_freed(block);
        if (unlikely(history_of(block)->since))
            histogram_add(&ledger.promptness,
                          (uint64_t)(ledger_stamp(clock_now()) - history_of(block)->since) << 12);
        history_of(block)->standing = STANDING_LIVE;
    }
    if (began)
        add_relaxed(&shared_account.overhead, WORDS_PER_TIMING * (clock_now() - began));
    return freed;
}

size_t ledger_audit(void)
{
    size_t held_bytes = 0;
    FOR_EACH_SPAN(span)
        for (size_t word = 0; word < span_word_count(span); word++)
            FOR_EACH_BIT(bit, span_word_allocated(span, word)) {
                struct block block = {span, word * 64 + bit};
                audit_freed(block);
                if (history_of(block)->standing < STANDING_DEAD)
                    continue;
                held_bytes += note_requested(block);
                if (was_written(block, false))
                    convict(block, EVIDENCE_WRITTEN, SITE_NONE);
            }
    return held_bytes;
}

void ledger_after_fork(void)
{
    size_t bytes = ledger.records.mapped;
    area_shrink(&ledger.records, 0);
    area_ensure(&ledger.records, bytes);
    ledger = (struct ledger){.marks = ledger.marks, .records = ledger.records};
    accounts_after_fork();
}
