#include "scan/policy/policy.h"

#include "heap/os/clock.h"
#include "heap/settings.h"
#include "scan/policy/resources.h"
#include "scan/policy/sizing.h"
#include "scan/tracking/barrier.h"

/* What the first write to a protected page costs the program, with the huge page that it splits. */
#define FAULT_TIME (2 * MICROSECOND)
/* Smaller heaps leave minor collections nothing to save. */
#define LEAST_LIVE_FOR_MINORS (8 * MIB)
#define SURELY_TRACED_PER_NANOSECOND 3 /* bytes */
#define LEAST_YOUNG_BYTES MIB
#define FIRST_YOUNG_BYTES (4 * MIB)
/* Garbage beyond this much shows that the program leaks, and not just a little at its start. */
#define LEAK_EVIDENCE_BYTES (256 * KIB)
#define LEAST_IDLE_WORK_BYTES (16 * MIB)
#define RESOURCES_PERIOD (10 * SECOND)
/* Collections that probably find nothing may take this share of the run, and no more. */
#define SPECULATION_SHARE 0.002
enum { TORTURE_MINORS_PER_MAJOR = 7, ABANDONS_TOLERATED = 2, LONGEST_BACKOFF = 64 };

struct gc_settings gc_settings;

/* A way of collecting that lost is left alone for a number of major collections that grows. */
struct backoff {
    unsigned remaining;
    unsigned length;
};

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
static double trace_time_per_byte;
static size_t runway_bytes; /* what the program allocates during a concurrent mark */
static unsigned abandons;
static struct backoff overlap_backoff;
static size_t overlap_lost_at_bytes; /* live, if the last concurrent mark lost; else 0 */

static bool generational;
static size_t young_bytes = FIRST_YOUNG_BYTES;
static double minor_savings; /* in nanoseconds, against major collections alone */
static struct backoff minor_backoff;

static void back_off(struct backoff *backoff)
{
    backoff->length = (unsigned)size_min(size_max(4 * (size_t)backoff->length, 4), LONGEST_BACKOFF);
    backoff->remaining = backoff->length;
}

static struct milestone milestone_now(void)
{
    return (struct milestone){clock_now(), load_relaxed(&heap_usage.offered),
                              load_relaxed(&heap_usage.garbage_bytes),
                              load_relaxed(&heap_usage.bytes)};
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

size_t policy_live_bytes(void)
{
    return marked_bytes;
}

void policy_require_major(void)
{
    generational = false;
}

/* ---- Planning */

static bool may_track(void)
{
    return gc_settings.tracking != TRACK_NEVER && !barrier_lack();
}

static uint64_t predicted_trace_time(void)
{
    size_t bytes = facts.fruitful ? marked_bytes : load_relaxed(&heap_usage.bytes);
    return (uint64_t)(trace_time_per_byte * (double)bytes);
}

static bool may_overlap(void)
{
    /* A small heap misses the goal only by being preempted, which a helper would be too. */
    bool is_small =
        size_minus(load_relaxed(&heap_usage.bytes), load_relaxed(&heap_usage.held_bytes)) <
        gc_settings.pause_goal * SURELY_TRACED_PER_NANOSECOND;
    if (!may_track() || abandons > ABANDONS_TOLERATED)
        return false;
    return gc_settings.marking == MARKING_CONCURRENT ||
           (gc_settings.marking == MARKING_AUTO && !overlap_backoff.remaining && !is_small);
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
    return target_bytes - (early ? size_min(runway_bytes, sizing.headroom_bytes / 4 * 3) : 0);
}

static size_t young_size(void)
{
    if (gc_settings.young_bytes)
        return gc_settings.young_bytes;
    if (gc_settings.young_percent)
        return size_max(sizing.target_bytes / 100 * gc_settings.young_percent, 64 * KIB);
    return size_max(size_min(young_bytes, sizing.headroom_bytes / 2), LEAST_YOUNG_BYTES);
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
    if (generational || emptied || sizing.latest_bytes == sizing.target_bytes ||
        demand >= sizing.latest_bytes ||
        (double)(time_spent + predicted_trace_time()) <= affordable)
        return true;
    set_budget(size_min(demand + demand / 8, sizing.latest_bytes), 0);
    return false;
}

struct plan policy_plan_full(const char *cause)
{
    return (struct plan){.cause = cause,
                         .threads = gc_settings.marking == MARKING_SERIAL ? 1 : resources.cpus};
}

static struct plan plan_of_kind(bool minor, const char *cause)
{
    struct plan plan = policy_plan_full(cause);
    plan.minor = minor;
    plan.may_overlap = may_overlap();
    plan.must_overlap = !minor && must_overlap();
    plan.on_helper = plan.must_overlap && predicted_trace_time() > gc_settings.pause_goal;
    plan.tracked = minor || plan.must_overlap;
    return plan;
}

struct plan policy_plan(size_t request_bytes)
{
    size_t promoted =
        size_minus(marked_bytes + load_relaxed(&heap_usage.held_bytes), facts.kept_bytes);
    size_t room = size_minus(major_trigger(sizing.target_bytes), facts.kept_bytes + young_size());
    /* Sparse old spans take room too, but a major collection may not free them either. */
    size_t crowded = size_max(sizing.target_bytes, last_major.bytes) +
                     size_max(sizing.headroom_bytes / 4, young_size());
    bool minor = generational && promoted < size_max(room, sizing.headroom_bytes / 4) &&
                 load_relaxed(&heap_usage.bytes) < crowded;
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
    return plan_of_kind(generational && ++count % (TORTURE_MINORS_PER_MAJOR + 1), "torture");
}

bool policy_idle_may_pay(void)
{
    return (facts.fruitful || heap_settings.free_ignored) &&
           load_relaxed(&sizing.headroom_bytes) >= LEAST_IDLE_WORK_BYTES;
}

bool policy_idle_work_due(void)
{
    size_t growth = size_minus(load_relaxed(&heap_usage.bytes), last_major.bytes);
    return growth >= size_max(LEAST_IDLE_WORK_BYTES / 2, marked_bytes / 8);
}

/* ---- Learning from a collection */

static void resize_young(const struct outcome *outcome, uint64_t interval)
{
    uint64_t cost = outcome->pause_total + outcome->written_pages * FAULT_TIME;
    young_bytes = young_size();
    if (outcome->overlapped || outcome->pause_longest > gc_settings.pause_goal / 2)
        young_bytes -= young_bytes / 3;
    else if ((double)cost > gc_settings.time_goal * (double)interval &&
             outcome->pause_longest < gc_settings.pause_goal / 3)
        young_bytes += young_bytes / 2;
}

/* Each byte that a minor collection frees puts the next major one off by that much. */
static void judge_minor(const struct outcome *outcome, struct milestone now)
{
    size_t allocated = heap_settings.free_ignored ? now.offered - last_mark.offered : young_size();
    size_t freed = size_minus(allocated + outcome->unmarked_bytes, outcome->marked_bytes);
    double major_cost = (double)facts.mark_time;
    minor_savings += major_cost * (double)freed / (double)(sizing.headroom_bytes + 1) -
                     (double)(outcome->pause_total + outcome->written_pages * FAULT_TIME);
    if (minor_savings > major_cost) {
        minor_savings = major_cost;
        minor_backoff.length = 0;
    }
    if (minor_savings < 0 && gc_settings.tracking != TRACK_ALWAYS) {
        generational = false;
        back_off(&minor_backoff);
    }
}

/* Overlapping loses if it does not shorten the pause, or if its faults cost much more than it
 * saves. */
static void judge_overlap(const struct outcome *outcome, uint64_t interval)
{
    runway_bytes = outcome->allocated_meanwhile + outcome->allocated_meanwhile / 8;
    uint64_t cost = outcome->pause_total + outcome->written_pages * FAULT_TIME;
    bool lost =
        outcome->pause_longest > size_max(outcome->trace_time / 2, gc_settings.pause_goal) ||
        (double)cost > 2 * (double)outcome->trace_time + gc_settings.time_goal * (double)interval;
    /* One long pause may have been the scheduler's doing. */
    if (lost && overlap_lost_at_bytes)
        back_off(&overlap_backoff);
    if (!lost)
        overlap_backoff.length = 0;
    overlap_lost_at_bytes = lost ? outcome->marked_bytes : 0;
}

static bool minors_promise(void)
{
    if (!may_track() || gc_settings.tracking == TRACK_ALWAYS)
        return may_track();
    bool asked_for = gc_settings.young_bytes || gc_settings.young_percent;
    return facts.fruitful && !minor_backoff.remaining &&
           (asked_for || size_minus(marked_bytes, facts.absent_bytes) >= LEAST_LIVE_FOR_MINORS);
}

static void learn_from_major(const struct plan *plan, const struct outcome *outcome,
                             struct milestone now)
{
    overlap_backoff.remaining -= overlap_backoff.remaining > 0;
    minor_backoff.remaining -= minor_backoff.remaining > 0;
    abandons = 0;
    /* A stopped mark of a larger heap costs more, so the question is open again. */
    if (outcome->marked_bytes > overlap_lost_at_bytes + overlap_lost_at_bytes / 2)
        overlap_backoff.remaining = overlap_lost_at_bytes = 0;
    if (outcome->overlapped)
        judge_overlap(outcome, now.time - last_major.time);
    if (outcome->marked_bytes >= MIB)
        trace_time_per_byte = (double)outcome->trace_time / (double)outcome->marked_bytes;

    /* Where nothing is freed, the garbage is known before the sweep. */
    size_t allocated = now.offered - last_major.offered;
    size_t garbage = size_minus(facts.kept_bytes + allocated, outcome->marked_bytes);
    if (heap_settings.free_ignored)
        facts.fruitful = garbage > allocated / 4;
    marked_bytes = outcome->marked_bytes;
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
    if (!generational)
        minor_savings = (double)facts.mark_time / 4;
    generational = minors_promise();
    heap_settings.probation_bytes = sizing_probation(marked_bytes);
    last_major.time = now.time;
    last_major.offered = now.offered;
}

bool policy_after_mark(const struct plan *plan, const struct outcome *outcome)
{
    struct milestone now = milestone_now();
    if (!resources_read_at || now.time - resources_read_at > RESOURCES_PERIOD) {
        resources = resources_read();
        resources_read_at = now.time;
    }
    time_spent += outcome->pause_total + (outcome->overlapped ? outcome->trace_time : 0);
    last_was_major = !outcome->minor;
    if (outcome->minor) {
        marked_bytes = size_minus(marked_bytes, outcome->unmarked_bytes) + outcome->marked_bytes;
        judge_minor(outcome, now);
        resize_young(outcome, now.time - last_mark.time);
    } else {
        learn_from_major(plan, outcome, now);
    }
    last_mark = now;
    store_relaxed(&heap_usage.excused_bytes, 0);
    /* What the sweep frees is about to be filled again. */
    bool refills = facts.fruitful || heap_settings.free_ignored;
    store_relaxed(&heap_settings.expected_reuse_bytes,
                  refills ? size_max(marked_bytes, sizing.headroom_bytes) +
                                2 * facts.typical_request_bytes + MIB
                          : 0);
    return generational;
}

static void size_after_major(struct milestone now)
{
    size_t overdue = load_relaxed(&heap_usage.overdue_bytes);
    marked_bytes = size_minus(marked_bytes, overdue);
    facts.live_bytes = size_minus(facts.live_bytes, overdue);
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
    if (generational)
        set_budget(heap_settings.free_ignored ? 0 : now.bytes + young_size(), young_size());
    else
        set_budget_with_checkpoint(
            size_max(trigger, heap_demand(0)),
            size_max(size_min(size_minus(trigger, facts.kept_bytes), sizing.headroom_bytes),
                     sizing.headroom_bytes / 4));
}

void policy_after_abandon(void)
{
    abandons++;
    generational = false;
}

void policy_after_skip(void)
{
    size_t bytes = load_relaxed(&heap_usage.bytes);
    generational = false;
    sizing.target_bytes = sizing.latest_bytes = bytes + size_max(bytes / 2, 2 * MIB);
}
