#include "scan/assess/account.h"

#include "heap/os/memory.h"

struct traffic traffic;
struct account shared_account;

NOINLINE struct account *account_open(struct local_heap *heap)
{
    if (heap != &local_heap_none)
        heap->account = memory_take(sizeof(struct account));
    return heap->account ? heap->account : &shared_account;
}

NOINLINE void account_post(struct account *account)
{
    size_t unfreed = size_minus(add_relaxed(&traffic.clock, account->unposted_allocation),
                                add_relaxed(&traffic.freed_bytes, account->unposted_frees));
    account->unposted_allocation = account->unposted_frees = 0;
    if (unfreed > load_relaxed(&traffic.peak_unfreed_bytes))
        store_relaxed(&traffic.peak_unfreed_bytes, unfreed);
}

struct account accounts_sum(void)
{
    struct account sum = shared_account;
    for (const struct local_heap *heap = load_acquire(&local_heaps); heap; heap = heap->next) {
        const struct account *account = load_relaxed(&heap->account);
        if (!account)
            continue;
        amount_add(&sum.allocated, account->allocated);
        amount_add(&sum.freed, account->freed);
        amount_add(&sum.checked, account->checked);
        for (size_t bucket = 0; bucket < AGE_BUCKETS; bucket++)
            sum.died[bucket] += account->died[bucket];
        sum.overhead += account->overhead;
    }
    return sum;
}

size_t accounts_unfreed_bytes(void)
{
    account_post(account_of(local_heap));
    return size_minus(load_relaxed(&traffic.clock), load_relaxed(&traffic.freed_bytes));
}

void accounts_after_fork(void)
{
    shared_account = (struct account){0};
    for (struct local_heap *heap = local_heaps; heap; heap = heap->next)
        if (heap->account)
            *heap->account = shared_account;
    traffic.peak_unfreed_bytes = size_minus(traffic.clock, traffic.freed_bytes);
}
