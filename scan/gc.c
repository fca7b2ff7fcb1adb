#include "scan/gc.h"

#include "heap/alias.h"
#include "heap/declarations.h"
#include "heap/heap.h"
#include "heap/os/clock.h"
#include "heap/os/fpu.h"
#include "heap/os/memory.h"
#include "heap/os/sandbox.h"
#include "heap/sweep.h"
#include "scan/assess/ledger.h"
#include "scan/copy/compaction.h"
#include "scan/copy/quarantine.h"
#include "scan/cycle.h"
#include "scan/roots/pages.h"
#include "scan/roots/pins.h"
#include "scan/threads/helper.h"

/* Sweeping this much for each span that is taken stays far ahead of allocation. */
#define SWEEP_STEP_BYTES (16 * MIB)
/* Past its target, a heap that is being marked grows by a span in this time at first, for each
 * thread. The time rises with each such fraction of the target. */
#define THROTTLE_TIME (100 * MICROSECOND)
#define THROTTLE_STEPS 64
/* Only a lock whose holder a signal handler has interrupted stays taken for this long. */
#define EXCLUSION_PATIENCE (30 * SECOND)
#define FORK_PATIENCE (2 * SECOND)
#define IDLE_TIME (400 * MILLISECOND)
#define IDLE_ALLOCATION_BYTES (256 * KIB)
/* Collections at the limit that leave under this share of it free are thrashing. */
enum { USEFUL_SHARE = 50, THRASHINGS_TOLERATED = 3 };

static const char *declined;
static bool sweep_pending;
/* This thread has collector_lock, and may have come back in through libc or a signal handler. */
static THREAD_LOCAL bool inside;
static THREAD_LOCAL uint32_t programs_fpu;

void gc_start(void)
{
    world_claim_process();
    pins_wanted = gc_settings.reclaim;
    if (gc_settings.marking == MARKING_PARALLEL || gc_settings.marking == MARKING_CONCURRENT)
        sandbox_trust_clone();
    policy_start();
}

void gc_decline(const char *reason)
{
    store_release(&declined, reason);
    store_relaxed(&pins_wanted, false);
}

static void forget_parent(void)
{
    world_claim_process();
    threads_forget_others();
    helpers_forget();
    pages_forget_pagemap();
    pins_after_fork();
    compaction_after_fork();
    cycle_after_fork();
    if (gc_settings.assessing) {
        ledger_after_fork();
        probes_start();
    }
}

/* False in a vfork child, which must leave the parent's collector alone. */
static bool process_is_ours(void)
{
    enum lineage lineage = world_lineage();
    if (lineage == LINEAGE_FORKED) {
        if (cycle_overlaps())
            gc_decline("the process was forked, unseen, in the middle of a collection");
        collector_lock = (struct lock){0};
        forget_parent();
    }
    return lineage != LINEAGE_SHARES_MEMORY;
}

/* Waits for other threads' stops and sweeps, but for a concurrent mark only to end it. */
static bool enter(uint64_t deadline, bool end_overlap)
{
    if (inside || !process_is_ours())
        return false;
    inside = true;
    while (!lock_try(&collector_lock)) {
        if (end_overlap)
            cycle_abandon();
        if ((!end_overlap && cycle_overlaps()) || clock_now() > deadline)
            return inside = false;
        if (lock_acquire_by(&collector_lock, clock_now() + MILLISECOND / 2))
            break;
    }
    programs_fpu = fpu_borrow();
    return true;
}

static void step_out(void)
{
    fpu_return(programs_fpu);
    inside = false;
}

static void leave(void)
{
    lock_release(&collector_lock);
    step_out();
}

static void sweep_on_own_stack(void *bytes)
{
    if (sweep_some(*(size_t *)bytes)) {
        sweep_pending = false;
        quarantine_expire();
        if (gc_settings.copy_stress && !load_relaxed(&declined))
            compaction_force();
        policy_after_sweep();
    }
}

/* On the program's stack, a sweep would leave addresses behind that keep blocks alive. */
static void sweep(size_t bytes)
{
    /* A hidden block that is freed before its sweep would go unnoticed. */
    if (gc_settings.assessing)
        bytes = SIZE_MAX;
    if (sweep_pending && !world_enter(sweep_on_own_stack, &bytes))
        sweep_on_own_stack(&bytes);
}

/* False if a helper has taken over, lock and all. */
static bool collect(struct plan plan)
{
    sweep_pending = true;
    const char *reason = load_acquire(&declined);
    if (reason)
        cycle_skip(plan.cause, reason);
    if (reason || cycle_run(plan))
        return true;
    step_out();
    return false;
}

static void throttle(size_t request_bytes)
{
    size_t target = load_relaxed(&heap_settings.budget_bytes);
    size_t demand = heap_demand(request_bytes);
    if (demand <= target)
        return;
    /* The further past the target, the more bounding the heap comes before short stalls. */
    size_t steps = size_min((demand - target) / (target / THROTTLE_STEPS + 1), THROTTLE_STEPS);
    uint64_t longest = steps < THROTTLE_STEPS / 4 ? gc_settings.pause_goal / 2 : FOREVER;
    cycle_await_overlap(size_min(THROTTLE_TIME * (1 + steps * steps), longest) *
                        (1 + request_bytes / MIB));
}

void gc_make_room(size_t request_bytes)
{
    if (!gc_settings.reclaim)
        return;
    if (!enter(FOREVER, false)) {
        if (cycle_overlaps())
            throttle(request_bytes);
        return;
    }
    size_t step = size_max(SWEEP_STEP_BYTES, size_min(request_bytes, SIZE_MAX / 64) * 64);
    /* Another thread may have made room meanwhile. */
    if (!sweep_pending && !heap_within_budget(request_bytes) &&
        policy_wants_collection(request_bytes) && !collect(policy_plan(request_bytes)))
        return;
    sweep(step);
    leave();
}

static bool collect_fully(struct plan plan)
{
    uint64_t before = gc_stats_read().major;
    sweep(SIZE_MAX);
    collect(plan);
    sweep(SIZE_MAX);
    return gc_stats_read().major > before;
}

bool gc_collect(const char *cause, uint64_t deadline)
{
    if (!gc_settings.reclaim || !enter(deadline, true))
        return false;
    bool completed = collect_fully(policy_plan_full(cause));
    heap_purge_idle();
    leave();
    return completed;
}

/* Failing beats collecting over and over for a few blocks each time. A program that has dropped
 * its data since is served again, because each failure follows a collection. */
static bool is_thrashing(size_t limit)
{
    static unsigned count;
    size_t kept = policy_live_bytes() + load_relaxed(&heap_usage.held_bytes);
    static size_t offered_before;
    size_t offered = load_relaxed(&heap_usage.offered);
    bool useless =
        offered - offered_before < limit / USEFUL_SHARE &&
        size_minus(limit, kept) < limit / USEFUL_SHARE + load_relaxed(&heap_usage.active_bytes);
    offered_before = offered;
    count = useless ? count + 1 : 0;
    return count > THRASHINGS_TOLERATED;
}

static bool recover(size_t request_bytes, bool clears_soft)
{
    size_t max = heap_settings.max_bytes;
    size_t limit = size_min(max, load_relaxed(&heap_usage.bytes) + request_bytes);
    if (request_bytes >= size_min(max, HEAP_END - HEAP_START) || !gc_settings.reclaim ||
        !enter(FOREVER, true))
        return false;
    struct plan plan = policy_plan_full(limit == max ? "max-heap" : "out-of-memory");
    plan.clears_soft = clears_soft;
    bool completed = collect_fully(plan);
    /* Garbage leaves probation only when a second collection agrees. */
    if (completed && load_relaxed(&heap_usage.held_bytes) > heap_settings.probation_bytes)
        collect_fully(plan);
    bool hopeful = completed && !is_thrashing(limit);
    leave();
    return hopeful;
}

bool gc_recover(size_t request_bytes)
{
    return recover(request_bytes, false);
}

bool gc_clear_soft_references(size_t request_bytes)
{
    return load_relaxed(&declarations.any_soft) && recover(request_bytes, true);
}

void gc_torture(void)
{
    if (!gc_settings.reclaim || !enter(FOREVER, false))
        return;
    sweep(SIZE_MAX);
    if (collect(policy_plan_torture()))
        leave();
}

void gc_probe_within_world(enum probe_cause cause)
{
    probe_run(cause, load_acquire(&declined));
}

static void probe_on_own_stack(void *cause)
{
    gc_probe_within_world(*(enum probe_cause *)cause);
}

void gc_probe(enum probe_cause cause)
{
    if (!enter(0, false))
        return;
    /* Another thread may have just made one. */
    if (probe_is_due(clock_now()))
        world_enter(probe_on_own_stack, &cause);
    leave();
}

bool gc_is_concurrent(void)
{
    return cycle_overlaps();
}

bool gc_wants_ticks(void)
{
    return gc_settings.reclaim && !load_relaxed(&declined) &&
           (policy_idle_may_pay() || compaction_may_pay());
}

/* Whether next to nothing has been allocated for a while. */
static bool has_gone_idle(void)
{
    static size_t offered_before;
    static uint64_t quiet_since;
    size_t offered = load_relaxed(&heap_usage.offered);
    if (offered - offered_before > IDLE_ALLOCATION_BYTES) {
        offered_before = offered;
        quiet_since = clock_now();
    }
    return clock_now() - quiet_since >= IDLE_TIME;
}

uint64_t gc_tick(void)
{
    if (!enter(0, false))
        return IDLE_TIME / 8;
    uint64_t delay = 0;
    if (policy_idle_may_pay() && !has_gone_idle()) {
        delay = IDLE_TIME;
    } else if (policy_idle_may_pay()) {
        sweep(SIZE_MAX);
        if (policy_idle_work_due() && !collect(policy_plan_major("idle")))
            return IDLE_TIME / 8;
        sweep(SIZE_MAX);
        heap_purge_idle();
    }
    /* Garbage that is not yet swept would be copied along. */
    if (compaction_may_pay())
        sweep(SIZE_MAX);
    uint64_t wait = load_relaxed(&declined) ? 0 : compaction_tick();
    leave();
    return wait && (!delay || wait < delay) ? wait : delay;
}

bool gc_yield_mappings(void)
{
    if (!alias_bytes() || !memory_mappings_are_scarce() || !gc_exclude())
        return false;
    compaction_disable();
    gc_admit();
    return !alias_bytes();
}

bool gc_exclude(void)
{
    if (!enter(clock_now() + EXCLUSION_PATIENCE, true))
        return false;
    helpers_await_exit();
    return true;
}

void gc_admit(void)
{
    leave();
}

struct fork_locks gc_before_fork(void)
{
    struct fork_locks locks = {.collector = gc_exclude()};
    /* In the parent, because glibc writes to blocks in the child before any handler runs. */
    if (locks.collector)
        compaction_before_fork();
    uint64_t deadline = clock_now() + FORK_PATIENCE;
    locks.threads = lock_acquire_by(&threads_lock, deadline);
    locks.heap = heap_lock_all(deadline);
    return locks;
}

void gc_after_fork(struct fork_locks locks, bool in_child)
{
    if (locks.heap)
        heap_unlock_all();
    if (in_child)
        forget_parent();
    if (in_child && locks.threads && locks.heap)
        threads_reap(true);
    if (locks.threads)
        lock_release(&threads_lock);
    if (locks.collector)
        gc_admit();
}
