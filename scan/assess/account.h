/* What an assessed program allocates and frees, in bytes of slots. Each heap has an account, so
 * threads count without sharing. */
#pragma once

#include "heap/local_heap.h"
#include "scan/leaks/note.h"

enum { AGE_BUCKETS = 33 };

/* A thread's traffic reaches the shared counters in batches of this size. */
#define ACCOUNT_BATCH_BYTES (16 * KIB)

struct account {
    struct amount allocated;
    struct amount freed;
    struct amount checked;      /* freed after a mark had found them */
    size_t died[AGE_BUCKETS];   /* bucket N: at an age below 2^N KiB of allocation */
    uint64_t overhead;          /* time that a run without assessment would not have taken */
    size_t unposted_allocation; /* of the present batch */
    size_t unposted_frees;
    size_t evidence_due_at; /* in freed blocks */
    unsigned untimed_calls;
    unsigned unstamped_frees;
    size_t next_look_at; /* in allocated bytes: when to see whether a probe is due */
};

extern struct traffic {
    size_t clock; /* all bytes ever allocated, by which ages are measured */
    size_t freed_bytes;
    size_t peak_unfreed_bytes;
} traffic;

struct account *account_open(struct local_heap *heap);

INLINE struct account *account_of(struct local_heap *heap)
{
    return likely(heap->account) ? heap->account : account_open(heap);
}

/* Ends the batch. */
void account_post(struct account *account);

INLINE uint32_t account_clock(const struct account *account)
{
    return (uint32_t)((load_relaxed(&traffic.clock) + account->unposted_allocation) / KIB);
}

INLINE void account_note_death(struct account *account, uint32_t born, size_t bytes)
{
    /* Another thread's batch may make a block seem to die before its birth. */
    int32_t age = (int32_t)(account_clock(account) - born);
    account->died[age > 0 ? 32 - __builtin_clz((unsigned)age) : 0] += bytes;
}

/* For threads that have no heap. Its users race, which only blurs the counts. */
extern struct account shared_account;

struct account accounts_sum(void);
size_t accounts_unfreed_bytes(void);
void accounts_after_fork(void);
