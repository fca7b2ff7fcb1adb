/* A collection is a series of attempts. Each stops the world, queues the roots and the written
 * pages, and marks until it is done or the pause goal runs out. After one that runs out, a helper
 * marks on beside the program and then makes the next. A stopped collection is simply one whose
 * first attempt has no deadline. */
#include "scan/cycle.h"

#include "heap/declarations.h"
#include "heap/os/clock.h"
#include "heap/os/message.h"
#include "heap/sweep.h"
#include "scan/assess/study.h"
#include "scan/copy/relocate.h"
#include "scan/generations.h"
#include "scan/journal.h"
#include "scan/mark/mark.h"
#include "scan/mark/verify.h"
#include "scan/policy/overlap.h"
#include "scan/roots/mappings.h"
#include "scan/threads/helper.h"
#include "scan/tracking/barrier.h"
#include "scan/tracking/cards.h"

/* The last attempt runs to the end, however long that takes. */
enum { MOST_ATTEMPTS = 5, MOST_PRECLEANS = 8, FEW_PAGES = 128 };

#define TRIAL_TIME (3 * MILLISECOND)
#define TIDYING_GRACE_BYTES (32 * MIB)
/* Lifting protection takes some 10 ms for each GiB. */
#define QUICKLY_UNTRACKED_BYTES (128 * MIB)

static const char *const NO_MEMORY = "no memory is left for the collector's own tables";

enum progress { UNFINISHED, FINISHED, FAILED, ABANDONED };

static struct cycle {
    struct plan plan;
    struct outcome outcome;
    struct gc_event event;
    unsigned attempts;
    size_t threads;
    size_t offered_at_start;
    bool minors_follow;
    bool concluded;
    enum progress progress;
} cycle;

static uint32_t overlapping;
static bool abandon;
static bool heap_is_protected;

/* ---- Which spans the barrier watches */

static bool any_span(struct span *span)
{
    (void)span;
    return true;
}

static bool no_span(struct span *span)
{
    (void)span;
    return false;
}

static bool has_marks(struct span *span)
{
    for (size_t word = 0; word < span_word_count(span); word++)
        if (span->bits[word].marked)
            return true;
    return false;
}

/* ---- Attempts */

/* A device writes to pages that are pinned for it without the barrier's knowledge. */
static bool open_barrier(void)
{
    cycle.outcome.tracked = !mappings.has_kernel_aio && !barrier_open();
    return cycle.outcome.tracked;
}

/* Queues what the program has changed since marks were last made. False when out of memory. */
static bool note_writes(bool (*wanted)(struct span *), size_t *pages)
{
    heap_is_protected = true;
    return cards_refresh(wanted, pages);
}

static uint64_t deadline_for(const struct stopped_world *world, uint64_t began)
{
    /* Protected pages are readable only during a stop. */
    if (!cycle.plan.may_overlap || world->heap_has_protected_pages || mappings.has_kernel_aio ||
        cycle.attempts == MOST_ATTEMPTS)
        return FOREVER;
    /* A major mark that was expected to fit is probably nearly done, and going on costs faults. */
    bool expected_to_fit = cycle.attempts == 1 && !cycle.plan.minor;
    return began + (expected_to_fit ? gc_settings.pause_goal : gc_settings.pause_goal / 4 * 3);
}

static enum progress fail(const char *reason)
{
    cycle.event.skip_reason = reason;
    return FAILED;
}

/* The next minor collection needs the pages that refer to spans which will still be young then.
 * Relocation needs, right away, those that refer to any young span. */
static uint8_t age_to_remember(void)
{
    return heap_settings.tenure_age - (gc_settings.copying != COPYING_RELOCATE);
}

static enum progress queue_roots(const struct stopped_world *world, uint64_t deadline)
{
    bool first = cycle.attempts == 1;
    bool tracked = (cycle.plan.tracked || !first) && open_barrier();
    if (!tracked && (cycle.outcome.minor || !first)) {
        cycle.outcome.minor = cycle.outcome.overlapped = false;
        mark_begin();
        generations_unmark_all(&cycle.event, true);
    }
    size_t pages = 0;
    bool minor_start = first && cycle.outcome.minor;
    if (minor_start)
        cycle.outcome.unmarked_bytes += generations_unmark_young(&cycle.event);
    const char *failure = mark_kernel_roots(world);
    if (failure)
        return fail(failure);
    bool cards_done = true;
    if (tracked && (minor_start || !first)) {
        if (!note_writes(minor_start ? generation_is_old : any_span, &pages))
            return fail(NO_MEMORY);
        cycle.outcome.written_pages += cards_faulted_pages();
        cards_done = cards_scan(minor_start ? age_to_remember() : 0, deadline);
    }
    if ((failure = mark_memory_roots(world, &cycle.outcome.root_bytes)))
        return fail(failure);
    if (!cycle.plan.clears_soft)
        mark_soft_roots(world);
    return cards_done ? FINISHED : UNFINISHED;
}

static bool drain(size_t thread_count, uint64_t deadline)
{
    uint64_t began = clock_now();
    bool done = mark_drain((struct drain_limits){thread_count, deadline, NULL});
    if (cycle.attempts == 1 || cycle.outcome.swamped)
        cycle.outcome.trace_time += clock_now() - began;
    return done;
}

static enum progress trace(const struct stopped_world *world, uint64_t began)
{
    cycle.threads = policy_marking_threads();
    uint64_t deadline = deadline_for(world, began);
    enum progress progress = queue_roots(world, deadline);
    if (progress != FINISHED)
        return progress;
    if (deadline != FOREVER && cycle.attempts == 1 && cycle.plan.must_overlap &&
        cycle.outcome.tracked)
        return UNFINISHED;
    /* Where the roots alone take longer than the goal, further stops would only repeat that. */
    if (deadline != FOREVER)
        deadline = size_max(deadline, 2 * clock_now() - began);
    if (drain(cycle.threads, deadline))
        return FINISHED;
    return open_barrier() ? UNFINISHED : (drain(cycle.threads, FOREVER), FINISHED);
}

/* Returns the time that went on assessment, which is no part of the pause that it projects. */
static uint64_t begin_sweep(enum sweep_kind kind)
{
    if (!gc_settings.assessing) {
        sweep_begin(kind);
        return 0;
    }
    uint64_t began = clock_now();
    footprint_study(false);
    add_relaxed(&shared_account.overhead, clock_now() - began);
    store_relaxed(&ledger.marks, ledger.marks + 1);
    sweep_begin(kind);
    return clock_now() - began;
}

static void finish_mark(const struct stopped_world *world, uint64_t began)
{
    struct outcome *outcome = &cycle.outcome;
    if (DUSTPAN_CHECKING && (outcome->minor || outcome->overlapped))
        verify_marks(world);
    declarations_end_unmarked();
    if (gc_settings.copying == COPYING_RELOCATE && !outcome->overlapped)
        relocate_young(world, outcome->minor);
    outcome->marked_bytes = mark_leader.marked_bytes;
    outcome->absent_bytes = mark_leader.absent_bytes;
    outcome->allocated_meanwhile =
        outcome->overlapped ? load_relaxed(&heap_usage.offered) - cycle.offered_at_start : 0;
    struct outcome so_far = *outcome;
    so_far.pause_total += clock_now() - began;
    so_far.pause_longest = size_max(so_far.pause_longest, clock_now() - began);
    cycle.minors_follow = policy_after_mark(&cycle.plan, &so_far);

    size_t pages;
    if (cycle.minors_follow && !outcome->minor && !outcome->overlapped) {
        if (!open_barrier() || !note_writes(has_marks, &pages))
            policy_require_major();
        cards_clear();
    }
}

/* Every allocation that needs a span comes to the collector until the sweep is complete. */
static void call_for_sweep(void)
{
    store_relaxed(&heap_settings.budget_bytes, 0);
    store_relaxed(&heap_settings.budget_offered, 0);
}

static enum progress attempt(void)
{
    uint64_t began = clock_now();
    struct stopped_world world;
    const char *failure = world_stop(&world);
    cycle.attempts++;
    enum progress progress = failure ? fail(failure) : trace(&world, began);
    if (progress == FINISHED) {
        finish_mark(&world, began);
        bool young = cycle.outcome.minor && !cycle.outcome.overlapped;
        began += begin_sweep(young ? SWEEP_YOUNG : SWEEP_ALL);
    }
    if (!failure) {
        heap_settings.spans_frozen = progress == UNFINISHED;
        cycle.outcome.overlapped |= progress == UNFINISHED;
        world_resume(&world);
    }
    uint64_t pause = clock_now() - began;
    cycle.outcome.pause_total += pause;
    cycle.outcome.pause_longest = size_max(cycle.outcome.pause_longest, pause);
    return progress;
}

/* ---- Beside the program */

/* False if the mark was abandoned. */
static bool drain_beside_program(uint64_t deadline, bool is_first_trace)
{
    size_t threads_used = size_max(cycle.threads / 2, 1);
    uint64_t began = clock_now();
    mark_drain((struct drain_limits){threads_used, deadline, &abandon});
    /* A stopped mark would have had no later round. */
    if (is_first_trace)
        cycle.outcome.trace_time += (clock_now() - began) * threads_used / cycle.threads;
    return !load_relaxed(&abandon);
}

/* Protects the heap, and makes the first trace unless a short trial shows that the program writes
 * all over it. The first look finds pages that were never protected, rather than faults. */
static enum progress trace_concurrently(void)
{
    size_t pages;
    uint64_t began = clock_now();
    if (!note_writes(any_span, &pages))
        return fail(NO_MEMORY);
    cards_scan(0, FOREVER);
    if (!drain_beside_program(clock_now() + TRIAL_TIME, true))
        return ABANDONED;
    if (!marker_depth(&mark_leader))
        return UNFINISHED;
    if (!note_writes(any_span, &pages))
        return fail(NO_MEMORY);
    cycle.outcome.written_pages += cards_faulted_pages();
    cycle.outcome.swamped = overlap_is_swamped(cards_faulted_pages(), clock_now() - began);
    cycle.plan.may_overlap = !cycle.outcome.swamped;
    return cycle.outcome.swamped || drain_beside_program(FOREVER, true) ? UNFINISHED : ABANDONED;
}

/* Chases the program's writes until few are left or they come as fast as they go. */
static enum progress mark_concurrently(void)
{
    enum progress progress = cycle.attempts == 1 ? trace_concurrently() : UNFINISHED;
    size_t pages_before = SIZE_MAX;
    for (unsigned round = 0;
         round < MOST_PRECLEANS && progress == UNFINISHED && cycle.plan.may_overlap; round++) {
        size_t pages = 0;
        if (!note_writes(any_span, &pages))
            return fail(NO_MEMORY);
        cycle.outcome.written_pages += cards_faulted_pages();
        cards_scan(0, FOREVER);
        if (!drain_beside_program(FOREVER, false))
            return ABANDONED;
        if (pages <= FEW_PAGES || pages > pages_before / 8 * 7)
            break;
        pages_before = pages;
    }
    return progress;
}

/* ---- The whole */

/* Spans without survivors are about to be filled anew, at a fault for each protected page. */
static bool must_untrack(void)
{
    bool stays_minor = cycle.outcome.minor && !cycle.outcome.overlapped && cycle.minors_follow;
    return heap_is_protected && cycle.progress != ABANDONED && !stays_minor;
}

static bool needs_helper(void)
{
    return cycle.progress == UNFINISHED ||
           (cycle.plan.may_overlap && must_untrack() &&
            load_relaxed(&heap_usage.bytes) > QUICKLY_UNTRACKED_BYTES);
}

static void conclude(void)
{
    struct outcome *outcome = &cycle.outcome;
    cycle.concluded = true;
    store_relaxed(&heap_settings.spans_frozen, false);
    if (cycle.progress == FAILED)
        policy_after_skip();
    if (cycle.progress == ABANDONED) {
        policy_after_abandon();
        journal_pauses(outcome);
    } else {
        journal_collection(cycle.event, outcome);
    }
    if (cycle.progress != FINISHED && outcome->overlapped)
        sweep_begin_review();
    if (must_untrack()) {
        cards_untrack_except(cycle.minors_follow ? has_marks : no_span);
        heap_is_protected = cycle.minors_follow;
    }
    call_for_sweep();
    helpers_await_exit();
    mark_end();
}

static void begin(void)
{
    if (!cycle.outcome.minor)
        generations_unmark_all(&cycle.event, false);
    cycle.progress = mark_begin() ? attempt() : fail(NO_MEMORY);
}

static void begin_on_own_stack(void *unused)
{
    (void)unused;
    begin();
    if (!needs_helper())
        conclude();
}

static void finish_without_helper(void *unused)
{
    (void)unused;
    cycle.plan.may_overlap = false;
    if (cycle.progress == UNFINISHED && cycle.attempts)
        cycle.progress = attempt();
    else if (cycle.progress == UNFINISHED)
        begin();
    conclude();
}

static void end_overlap(void)
{
    store_release(&overlapping, false);
    futex_wake_all(&overlapping);
}

static void carry_on_as_helper(void *unused)
{
    (void)unused;
    if (cycle.plan.on_helper)
        begin();
    while (cycle.progress == UNFINISHED && (cycle.progress = mark_concurrently()) == UNFINISHED)
        cycle.progress = attempt();
    /* The heap is past its target, but the program need not wait for the tidying up, unless this
     * thread is starved. */
    size_t demand = heap_demand(0);
    store_relaxed(&heap_settings.budget_bytes, demand + size_min(demand / 8, TIDYING_GRACE_BYTES));
    conclude();
    end_overlap();
    lock_release(&collector_lock);
}

static bool hand_to_helper(void)
{
    store_relaxed(&heap_settings.budget_bytes,
                  size_max(policy_target_bytes(), heap_demand(0) + 2 * MIB));
    store_release(&overlapping, true);
    uint64_t mask = sys_block_signals();
    bool started = helper_start(0, carry_on_as_helper, NULL);
    sys_restore_signals(mask);
    if (!started)
        end_overlap();
    return started;
}

static void reset(struct plan plan)
{
    cycle = (struct cycle){
        .plan = plan,
        .outcome.minor = plan.minor,
        .event = {.cause = plan.cause, .bytes_before = load_relaxed(&heap_usage.bytes)},
        .offered_at_start = load_relaxed(&heap_usage.offered)};
    store_relaxed(&abandon, false);
}

static void conclude_on_own_stack(void *unused)
{
    (void)unused;
    conclude();
}

void cycle_skip(const char *cause, const char *reason)
{
    reset((struct plan){.cause = cause});
    cycle.progress = fail(reason);
    if (!world_enter(conclude_on_own_stack, NULL))
        conclude();
}

bool cycle_run(struct plan plan)
{
    reset(plan);
    if (!plan.on_helper && !world_enter(begin_on_own_stack, NULL))
        cycle_skip(plan.cause,
                   "the collector lacks memory for its stack, or may not block signals");
    if (cycle.concluded)
        return true;
    if (hand_to_helper())
        return false;
    if (!world_enter(finish_without_helper, NULL))
        cycle_skip(plan.cause, NO_MEMORY);
    return true;
}

bool cycle_overlaps(void)
{
    return load_acquire(&overlapping);
}

void cycle_await_overlap(uint64_t timeout)
{
    futex_wait(&overlapping, true, timeout);
}

void cycle_abandon(void)
{
    store_relaxed(&abandon, true);
}

void cycle_after_fork(void)
{
    journal_after_fork();
    overlapping = false;
    heap_is_protected = false;
    barrier_forget();
    policy_require_major();
}
