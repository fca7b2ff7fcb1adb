#include "preload/assess/watch.h"

#include "heap/os/clock.h"
#include "preload/signals/ticker.h"
#include "preload/sites/capture.h"
#include "preload/sites/sites.h"
#include "preload/threads.h"
#include "scan/gc.h"
#include "scan/threads/thread.h"

/* Primes, so that no rhythm in the program decides what is sampled. */
enum { FREES_PER_STAMP = 61, CALLS_PER_TIMING = 251, EARLY_FREES = 256 };
/* A call that takes longer has collected, faulted or been preempted. */
#define LONGEST_TIMED (5 * MICROSECOND)

/* True once in each period. */
INLINE bool comes_round(unsigned *count, unsigned period)
{
    if (likely(++*count < period))
        return false;
    *count = 0;
    return true;
}

/* 0 for a call that is not timed. */
INLINE uint64_t begin_timing(struct account *account)
{
    return comes_round(&account->untimed_calls, CALLS_PER_TIMING) ? clock_now() : 0;
}

/* Charges the call that began then, for itself and for those that are not timed. */
static NOINLINE void charge(struct account *account, uint64_t began)
{
    uint64_t ended = clock_now();
    uint64_t taken = size_minus(ended - began, clock_now() - ended);
    if (taken < LONGEST_TIMED)
        account->overhead += taken * CALLS_PER_TIMING;
}

static NOINLINE void probe_if_due(enum probe_cause cause, uint64_t now)
{
    if (!probe_is_due(cause, now) || !threads_attach())
        return;
    gc_probe(cause);
    ticker_watch();
    sites_wipe_stack(WIPE_DEEP);
}

void *watch_allocate(void *(*allocate)(size_t, size_t, uintptr_t), size_t bytes, size_t alignment,
                     uintptr_t caller)
{
    struct account *account = account_of(local_heap);
    if (unlikely(account->allocated.bytes >= account->next_look_at)) {
        account->next_look_at = account->allocated.bytes + ACCOUNT_BATCH_BYTES;
        account_post(account);
        probe_if_due(PROBE_ALLOCATION, clock_now());
    }
    uint64_t began = begin_timing(account);
    void *pointer = allocate(bytes, alignment, caller);
    if (unlikely(began))
        charge(account, began);
    return pointer;
}

INLINE struct account *own_account(void)
{
    if (unlikely(local_heap == &local_heap_none) && !(thread_self && thread_self->exiting))
        threads_attach_heap();
    return account_of(local_heap);
}

/* The batch ends first, so that the peak takes in a large block that lived only within it. */
INLINE void count_free(struct account *account, struct block block)
{
    if (unlikely(account->unposted_frees + block.span->slot_bytes >= ACCOUNT_BATCH_BYTES))
        account_post(account);
    ledger_count_free(account, block);
}

void watch_moved(struct block block)
{
    count_free(own_account(), block);
}

/* Where marks are dear and blocks die young, a short run could end with no free checked. This holds
 * each time that the frees have grown fourfold without many being so. */
static bool lacks_evidence(struct account *account)
{
    if (account->checked.blocks >= EARLY_FREES ||
        account->freed.blocks < account->evidence_due_at + EARLY_FREES)
        return false;
    account->evidence_due_at = 4 * account->freed.blocks;
    return true;
}

void watch_free(void *pointer, uintptr_t caller)
{
    struct account *account = own_account();
    bool stamped = comes_round(&account->unstamped_frees, FREES_PER_STAMP);
    uint64_t now = 0;
    if (unlikely(stamped) && lacks_evidence(account))
        probe_hasten();
    /* A program that builds first and frees last is caught as it begins to free. */
    if (unlikely(stamped || account->freed.blocks < EARLY_FREES))
        probe_if_due(PROBE_FREE, now = clock_now());

    uint64_t began = begin_timing(account);
    struct block block;
    if (block_find_allocated_at((uintptr_t)pointer, &block)) {
        if (unlikely(history_of(block)->standing != STANDING_LIVE))
            ledger_revive(block, EVIDENCE_FREED, sites_capture(caller));
        count_free(account, block);
        ledger_close(block, stamped ? ledger_stamp(now) : 0);
    }
    keep_in_register(pointer);
    if (unlikely(began))
        charge(account, began);
}

void watch_use(void *pointer, uintptr_t caller)
{
    struct block block;
    if (block_find_allocated_at((uintptr_t)pointer, &block) &&
        unlikely(history_of(block)->standing != STANDING_LIVE))
        ledger_revive(block, EVIDENCE_RESIZED, sites_capture(caller));
    keep_in_register(pointer);
}

void watch_resized(struct block block, size_t old_slot_bytes)
{
    struct account *account = own_account();
    size_t grown = size_minus(block.span->slot_bytes, old_slot_bytes);
    account->allocated.bytes += grown;
    account->unposted_allocation += grown;
    account->unposted_frees += size_minus(old_slot_bytes, block.span->slot_bytes);
}
