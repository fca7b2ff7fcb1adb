#include "scan/policy/policy.h"

#include "heap/os/clock.h"
#include "heap/settings.h"
#include "scan/policy/minors.h"
#include "scan/policy/overlap.h"
#include "scan/policy/resources.h"
#include "scan/policy/sizing.h"
#include "scan/tracking/barrier.h"

/* Garbage beyond this much shows that the program leaks, and not just a little at its start. */
#define LEAK_EVIDENCE_BYTES (256 * KIB)
#define LEAST_IDLE_WORK_BYTES (16 * MIB)
#define RESOURCES_PERIOD (10 * SECOND)
/* Collections that probably find nothing may take this share of the run, and no more. */
#define SPECULATION_SHARE 0.002
#define ALWAYS_STOPPED_BYTES (40 * MIB)
#define MIDDLING_HEAP_BYTES (320 * MIB)
enum { TORTURE_MINORS_PER_MAJOR = 7, MOST_PAUSE_GOALS = 6 };

struct gc_settings gc_settings;

/* The state of the heap at some moment. */
struct milestone {
    uint64_t time;
    size_t offered;
    size_t garbage_bytes;
    size_t bytes;
};

static struct sizing sizing;
static struct sizing_facts facts = {.cgroup_bytes = SIZE_MAX};
static struct resources resources = {1, SIZE_MAX};
static uint64_t resources_read_at;
static uint64_t started_at;
static uint64_t time_spent;
static struct milestone last_major, last_mark;
static bool last_was_major;
static size_t final_budget_bytes; /* if the present one is a checkpoint; else 0 */
static size_t final_offer;

static size_t marked_bytes;
static size_t most_marked_bytes;
static bool has_levelled_off;
static double trace_time_per_byte;

static struct milestone milestone_now(void)
{
    return (struct milestone){clock_now(), load_relaxed(&heap_usage.offered),
                              load_relaxed(&heap_usage.garbage_bytes), heap_demand(0)};
}

static void set_budget(size_t bytes, size_t further_offer)
{
    store_relaxed(&heap_settings.budget_bytes, bytes);
    store_relaxed(&heap_settings.budget_offered, last_mark.offered + further_offer);
}

/* Has the allocator check in on the way to a distant budget, so that the idle timer gets set. */
static void set_budget_with_checkpoint(size_t bytes, size_t further_offer)
{
    size_t checkpoint = heap_demand(0) + LEAST_IDLE_WORK_BYTES;
    final_budget_bytes = checkpoint < bytes ? bytes : 0;
    final_offer = further_offer;
    set_budget(size_min(bytes, checkpoint), final_budget_bytes ? 0 : further_offer);
}

void policy_start(void)
{
    sizing = sizing_at_start();
    heap_settings.probation_bytes = sizing_probation(0);
    started_at = last_major.time = last_mark.time = clock_now();
    if (gc_settings.reclaim)
        set_budget_with_checkpoint(sizing.target_bytes, 0);
}

size_t policy_target_bytes(void)
{
    return sizing.latest_bytes;
}

size_t policy_absent_bytes(void)
{
    return load_relaxed(&facts.absent_bytes);
}

size_t policy_live_bytes(void)
{
    return marked_bytes;
}

void policy_require_major(void)
{
    minors_stop();
}

/* ---- Planning */

static bool may_track(void)
{
    return gc_settings.tracking != TRACK_NEVER && !barrier_lack();
}

static uint64_t predicted_trace_time(void)
{
    size_t bytes = facts.fruitful ? marked_bytes : heap_demand(0);
    return (uint64_t)(trace_time_per_byte * (double)bytes);
}

/* Unless the user has set a pause goal, stops of a few times the default are better than a
 * concurrent mark in two cases. In a small heap, its faults would split the huge pages for little.
 * In a middling one that has stopped growing and whose marks miss the time goal, it would fall
 * behind the program. */
static bool stopping_pays(void)
{
    if (!gc_settings.pause_goal_yields || gc_settings.marking != MARKING_AUTO)
        return false;
    uint64_t time = predicted_trace_time();
    size_t touched = size_minus(heap_demand(0), facts.absent_bytes);
    size_t to_mark = facts.fruitful ? size_minus(marked_bytes, facts.absent_bytes) : touched;
    return (to_mark < ALWAYS_STOPPED_BYTES && touched < MIDDLING_HEAP_BYTES) ||
           (facts.fruitful && has_levelled_off && marked_bytes < MIDDLING_HEAP_BYTES &&
            time < MOST_PAUSE_GOALS * gc_settings.pause_goal &&
            (double)time > gc_settings.time_goal * (double)facts.run_time);
}

static bool may_overlap(void)
{
    return may_track() && overlap_is_allowed() && !stopping_pays();
}

static bool must_overlap(void)
{
    return may_overlap() && (gc_settings.marking == MARKING_CONCURRENT ||
                             predicted_trace_time() > gc_settings.pause_goal);
}

/* A concurrent mark starts early, so that it ends at about the target. */
static size_t major_trigger(size_t target_bytes)
{
    bool early = must_overlap() && (facts.fruitful || heap_settings.free_ignored);
    return target_bytes -
           (early ? size_min(overlap_runway_bytes(), sizing.headroom_bytes / 4 * 3) : 0);
}

bool policy_wants_collection(size_t request_bytes)
{
    if (final_budget_bytes) {
        set_budget(final_budget_bytes, final_offer);
        final_budget_bytes = 0;
        if (heap_within_budget(request_bytes))
            return false;
    }
    size_t demand = heap_demand(request_bytes);
    /* What the last collection found says nothing of a heap that has emptied since. */
    bool emptied = load_relaxed(&heap_usage.lowest_bytes) < last_major.bytes / 4;
    double affordable = SPECULATION_SHARE * (double)(clock_now() - started_at);
    if (minors_active() || emptied || sizing.latest_bytes == sizing.target_bytes ||
        demand >= sizing.latest_bytes ||
        (double)(time_spent + predicted_trace_time()) <= affordable)
        return true;
    set_budget(size_min(demand + demand / 8, sizing.latest_bytes), 0);
    return false;
}

size_t policy_marking_threads(void)
{
    uint64_t now = clock_now();
    if (!resources_read_at || now - resources_read_at > RESOURCES_PERIOD) {
        resources = resources_read();
        resources_read_at = now;
    }
    return gc_settings.marking == MARKING_SERIAL ? 1 : resources.cpus;
}

struct plan policy_plan_full(const char *cause)
{
    return (struct plan){.cause = cause};
}

static struct plan plan_of_kind(bool minor, const char *cause)
{
    struct plan plan = policy_plan_full(cause);
    plan.minor = minor;
    plan.may_overlap = may_overlap();
    plan.must_overlap = !minor && must_overlap();
    plan.on_helper = plan.must_overlap && predicted_trace_time() > gc_settings.pause_goal;
    plan.clears_soft = !minor && sizing.memory_is_short;
    plan.tracked = minor || plan.must_overlap;
    return plan;
}

struct plan policy_plan(size_t request_bytes)
{
    size_t promoted =
        size_minus(marked_bytes + load_relaxed(&heap_usage.held_bytes), facts.kept_bytes);
    size_t room = size_minus(major_trigger(sizing.target_bytes),
                             facts.kept_bytes + minors_young_bytes(&sizing));
    /* Sparse old spans take room too, but a major collection may not free them either. */
    size_t crowded = size_max(sizing.target_bytes, last_major.bytes) +
                     size_max(sizing.headroom_bytes / 4, minors_young_bytes(&sizing));
    bool minor = minors_active() && promoted < size_max(room, sizing.headroom_bytes / 4) &&
                 heap_demand(0) < crowded;
    struct plan plan = plan_of_kind(minor, minor ? "allocation" : sizing.cause);
    plan.request_bytes = request_bytes;
    return plan;
}

struct plan policy_plan_major(const char *cause)
{
    return plan_of_kind(false, cause);
}

struct plan policy_plan_torture(void)
{
    static unsigned count;
    return plan_of_kind(minors_active() && ++count % (TORTURE_MINORS_PER_MAJOR + 1), "torture");
}

bool policy_idle_may_pay(void)
{
    return (facts.fruitful || heap_settings.free_ignored) &&
           load_relaxed(&sizing.headroom_bytes) >= LEAST_IDLE_WORK_BYTES;
}

bool policy_idle_work_due(void)
{
    size_t growth = size_minus(heap_demand(0), last_major.bytes);
    return growth >= size_max(LEAST_IDLE_WORK_BYTES / 2, marked_bytes / 8);
}

/* ---- Learning from a collection */

static void learn_from_major(const struct plan *plan, const struct outcome *outcome,
                             struct milestone now)
{
    overlap_after_major(outcome, now.time - last_major.time);
    if (outcome->marked_bytes >= MIB)
        trace_time_per_byte = (double)outcome->trace_time / (double)outcome->marked_bytes;

    /* Where nothing is freed, the garbage is known before the sweep. */
    size_t allocated = facts.allocated_bytes = now.offered - last_major.offered;
    size_t garbage = size_minus(facts.kept_bytes + allocated, outcome->marked_bytes);
    if (heap_settings.free_ignored)
        facts.fruitful = garbage > allocated / 4;
    marked_bytes = outcome->marked_bytes;
    has_levelled_off = marked_bytes < most_marked_bytes + most_marked_bytes / 4;
    most_marked_bytes = size_max(most_marked_bytes, marked_bytes);
    /* In a heap that is not growing, as much died during the mark as was born. */
    facts.live_bytes =
        marked_bytes -
        (facts.fruitful ? size_min(outcome->allocated_meanwhile, marked_bytes / 2) : 0);
    facts.absent_bytes = outcome->absent_bytes;
    facts.root_bytes = outcome->root_bytes;
    facts.typical_request_bytes =
        (3 * facts.typical_request_bytes + size_min(plan->request_bytes, 4 * MIB)) / 4;
    facts.mark_time = size_max(outcome->trace_time, outcome->pause_total);
    facts.run_time = now.time - last_major.time;
    facts.cgroup_bytes = resources.memory_bytes;
    minors_after_major(&facts, may_track());
    heap_settings.probation_bytes = sizing_probation(marked_bytes);
    last_major.time = now.time;
    last_major.offered = now.offered;
}

bool policy_after_mark(const struct plan *plan, const struct outcome *outcome)
{
    struct milestone now = milestone_now();
    time_spent += outcome->pause_total + (outcome->overlapped ? outcome->trace_time : 0);
    last_was_major = !outcome->minor;
    if (outcome->minor) {
        marked_bytes = size_minus(marked_bytes, outcome->unmarked_bytes) + outcome->marked_bytes;
        size_t allocated = heap_settings.free_ignored ? now.offered - last_mark.offered
                                                      : minors_young_bytes(&sizing);
        minors_after_minor(outcome, &sizing, allocated, now.time - last_mark.time);
    } else {
        learn_from_major(plan, outcome, now);
    }
    last_mark = now;
    store_relaxed(&heap_usage.excused_bytes, 0);
    /* What the sweep frees is about to be filled again. */
    bool refills = facts.fruitful || heap_settings.free_ignored;
    store_relaxed(
        &heap_settings.expected_reuse_bytes,
        refills ? size_max(size_minus(marked_bytes, facts.absent_bytes), sizing.headroom_bytes) +
                      2 * facts.typical_request_bytes + MIB
                : 0);
    return minors_active();
}

static void size_after_major(struct milestone now)
{
    size_t overdue = load_relaxed(&heap_usage.overdue_bytes);
    marked_bytes = size_minus(marked_bytes, overdue);
    facts.live_bytes = size_minus(facts.live_bytes, overdue);
    facts.stale_bytes = size_minus(load_relaxed(&heap_usage.stale_bytes), overdue);
    facts.kept_bytes = marked_bytes + load_relaxed(&heap_usage.held_bytes);
    facts.footprint_bytes = heap_demand(0);
    facts.garbage_bytes = now.garbage_bytes - last_major.garbage_bytes;
    if (!heap_settings.free_ignored)
        facts.fruitful = facts.garbage_bytes > size_minus(last_mark.bytes, last_major.bytes) / 8 &&
                         facts.garbage_bytes > LEAK_EVIDENCE_BYTES / 4;
    facts.has_leaked |= facts.fruitful;
    facts.fruitless_count = facts.fruitful ? 0 : facts.fruitless_count + 1;
    sizing = sizing_after_major(&facts);
    last_major.garbage_bytes = now.garbage_bytes;
    last_major.bytes = now.bytes;
    store_relaxed(&heap_usage.lowest_bytes, now.bytes);
}

void policy_after_sweep(void)
{
    struct milestone now = milestone_now();
    if (last_was_major)
        size_after_major(now);
    last_was_major = false;
    /* Stale pointers in reused blocks would chain leaked blocks together. */
    if (now.garbage_bytes > LEAK_EVIDENCE_BYTES)
        store_relaxed(&heap_settings.clear_blocks, true);
    size_t trigger = major_trigger(sizing.target_bytes);
    final_budget_bytes = 0;
    /* Where most blocks are freed, only growth tells, and it must not go on past the trigger. */
    bool counts_allocation = heap_settings.free_ignored || sizing.batch_bytes;
    size_t young = minors_young_bytes(&sizing);
    size_t young_limit = size_min(now.bytes + young, size_max(trigger, now.bytes));
    size_t batch_left = size_minus(sizing.batch_bytes, last_mark.offered - last_major.offered);
    if (minors_active())
        set_budget(counts_allocation ? 0 : young_limit, young);
    else if (sizing.batch_bytes)
        set_budget(0, size_max(batch_left, sizing.batch_bytes / 4));
    else
        set_budget_with_checkpoint(
            size_max(trigger, heap_demand(0)),
            size_max(
                size_min(size_minus(trigger, marked_bytes + load_relaxed(&heap_usage.held_bytes)),
                         sizing.headroom_bytes),
                sizing.headroom_bytes / 4));
}

void policy_after_abandon(void)
{
    overlap_after_abandon();
    minors_stop();
}

void policy_after_skip(void)
{
    size_t bytes = heap_demand(0);
    minors_stop();
    sizing.target_bytes = sizing.latest_bytes = bytes + size_max(bytes / 2, 2 * MIB);
}
