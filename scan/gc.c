#include "scan/gc.h"

#include "heap/alias.h"
#include "heap/declarations.h"
#include "heap/heap.h"
#include "heap/os/clock.h"
#include "heap/os/memory.h"
#include "heap/os/sandbox.h"
#include "scan/collector.h"
#include "scan/copy/compaction.h"
#include "scan/cycle.h"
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
    collector_decline(reason);
}

static void throttle(size_t request_bytes)
{
    size_t target = load_relaxed(&heap_settings.budget_bytes);
    size_t demand = heap_demand(request_bytes);
    if (demand <= target)
        return;
    /* The further past the target, the more bounding the heap comes before short stalls. */
    size_t steps = size_min((demand - target) /
                                (size_minus(target, policy_absent_bytes()) / THROTTLE_STEPS + 1),
                            THROTTLE_STEPS);
    uint64_t longest = steps < THROTTLE_STEPS / 4 ? gc_settings.pause_goal / 2 : FOREVER;
    cycle_await_overlap(size_min(THROTTLE_TIME * (1 + steps * steps), longest) *
                        (1 + request_bytes / MIB));
}

void gc_make_room(size_t request_bytes)
{
    if (!gc_settings.reclaim)
        return;
    if (!collector_enter(FOREVER, false)) {
        if (cycle_overlaps())
            throttle(request_bytes);
        return;
    }
    size_t step = size_max(SWEEP_STEP_BYTES, size_min(request_bytes, SIZE_MAX / 64) * 64);
    /* Another thread may have made room meanwhile. */
    if (!collector_sweep_is_pending() && !heap_within_budget(request_bytes) &&
        policy_wants_collection(request_bytes) && !collector_collect(policy_plan(request_bytes)))
        return;
    collector_sweep(step);
    collector_leave();
}

static bool collect_fully(struct plan plan)
{
    uint64_t before = gc_stats_read().major;
    collector_sweep(SIZE_MAX);
    collector_collect(plan);
    collector_sweep(SIZE_MAX);
    return gc_stats_read().major > before;
}

bool gc_collect(const char *cause, uint64_t deadline)
{
    if (!gc_settings.reclaim || !collector_enter(deadline, true))
        return false;
    bool completed = collect_fully(policy_plan_full(cause));
    heap_purge_idle();
    collector_leave();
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
        !collector_enter(FOREVER, true))
        return false;
    struct plan plan = policy_plan_full(limit == max ? "max-heap" : "out-of-memory");
    plan.clears_soft = clears_soft;
    bool completed = collect_fully(plan);
    /* Garbage leaves probation only when a second collection agrees. */
    if (completed && load_relaxed(&heap_usage.held_bytes) > heap_settings.probation_bytes)
        collect_fully(plan);
    bool hopeful = completed && !is_thrashing(limit);
    collector_leave();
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
    if (!gc_settings.reclaim || !collector_enter(FOREVER, false))
        return;
    collector_sweep(SIZE_MAX);
    if (collector_collect(policy_plan_torture()))
        collector_leave();
}

void gc_probe_within_world(enum probe_cause cause)
{
    probe_run(cause, collector_declined());
}

static void probe_on_own_stack(void *cause)
{
    gc_probe_within_world(*(enum probe_cause *)cause);
}

void gc_probe(enum probe_cause cause)
{
    bool urgent = cause == PROBE_ALLOCATION && probe_is_urgent();
    if (!collector_enter(urgent ? FOREVER : 0, urgent))
        return;
    /* Another thread may have just made one. */
    if (probe_is_due(cause, clock_now()))
        world_enter(probe_on_own_stack, &cause);
    collector_leave();
}

bool gc_is_concurrent(void)
{
    return cycle_overlaps();
}

bool gc_wants_ticks(void)
{
    return gc_settings.reclaim && !collector_declined() &&
           (gc_settings.assessing || policy_idle_may_pay() || compaction_may_pay());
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
    /* An assessment has no memory to save by collecting while idle, and never compacts. */
    if (gc_settings.assessing) {
        gc_probe(PROBE_TICK);
        return probe_wait_for_tick();
    }
    if (!collector_enter(0, false))
        return IDLE_TIME / 8;
    uint64_t delay = 0;
    if (policy_idle_may_pay() && !has_gone_idle()) {
        delay = IDLE_TIME;
    } else if (policy_idle_may_pay()) {
        collector_sweep(SIZE_MAX);
        if (policy_idle_work_due() && !collector_collect(policy_plan_major("idle")))
            return IDLE_TIME / 8;
        collector_sweep(SIZE_MAX);
        heap_purge_idle();
    }
    /* Garbage that is not yet swept would be copied along. */
    if (compaction_may_pay())
        collector_sweep(SIZE_MAX);
    uint64_t wait = collector_declined() ? 0 : compaction_tick();
    collector_leave();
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
    if (!collector_enter(clock_now() + EXCLUSION_PATIENCE, true))
        return false;
    helpers_await_exit();
    return true;
}

void gc_admit(void)
{
    collector_leave();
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
        collector_forget_parent();
    if (in_child && locks.threads && locks.heap)
        threads_reap(true);
    if (locks.threads)
        lock_release(&threads_lock);
    if (locks.collector)
        gc_admit();
}
