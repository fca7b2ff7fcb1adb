#include "scan/collector.h"

#include "heap/os/clock.h"
#include "heap/os/fpu.h"
#include "heap/sweep.h"
#include "scan/assess/ledger.h"
#include "scan/assess/probe.h"
#include "scan/copy/compaction.h"
#include "scan/copy/quarantine.h"
#include "scan/cycle.h"
#include "scan/roots/pages.h"
#include "scan/roots/pins.h"
#include "scan/settings.h"
#include "scan/threads/helper.h"
#include "scan/world.h"

static const char *declined;
static bool sweep_pending;
/* This thread has collector_lock, and may have come back in through libc or a signal handler. */
static THREAD_LOCAL bool inside;
static THREAD_LOCAL uint32_t programs_fpu;

void collector_decline(const char *reason)
{
    store_release(&declined, reason);
    store_relaxed(&pins_wanted, false);
}

const char *collector_declined(void)
{
    return load_acquire(&declined);
}

void collector_forget_parent(void)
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
            collector_decline("the process was forked, unseen, in the middle of a collection");
        collector_lock = (struct lock){0};
        collector_forget_parent();
    }
    return lineage != LINEAGE_SHARES_MEMORY;
}

bool collector_enter(uint64_t deadline, bool end_overlap)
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

void collector_leave(void)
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
void collector_sweep(size_t bytes)
{
    /* A hidden block that is freed before its sweep would go unnoticed. */
    if (gc_settings.assessing)
        bytes = SIZE_MAX;
    if (sweep_pending && !world_enter(sweep_on_own_stack, &bytes))
        sweep_on_own_stack(&bytes);
}

bool collector_sweep_is_pending(void)
{
    return sweep_pending;
}

bool collector_collect(struct plan plan)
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
