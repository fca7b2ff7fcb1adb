#include "scan/assess/probe.h"

#include "heap/declarations.h"
#include "heap/os/clock.h"
#include "heap/os/memory.h"
#include "scan/assess/study.h"
#include "scan/mark/mark.h"
#include "scan/policy/policy.h"
#include "scan/stats.h"
#include "scan/threads/helper.h"

/* Between probes, the program runs for some times as long as the last one took: few at first, so
 * that a short run gives evidence, and many later, so that a long one stays cheap. */
enum { FIRST_SPACING = 20, SPACING_PER_SECOND = 4, WIDEST_SPACING = 200 };
/* What the dearer passes may take beyond their share. */
#define STUDY_CREDIT (20 * MILLISECOND)
#define SHORTEST_TICK (100 * MILLISECOND)
#define LONGEST_TICK (10 * SECOND)
#define NOTABLE_RETENTION_BYTES (64 * KIB)

struct study study BULKY;

static uint64_t due_at = FOREVER;
/* A probe is also due each time that the total of allocation has grown by half. */
static size_t due_clock = SIZE_MAX;
/* And when much more has been freed than reclaimed, in case stale pointers are why. */
static size_t due_backlog = SIZE_MAX;
static size_t first_clock;
static uint64_t study_time;
static uint64_t last_trace_time;
static double study_time_per_byte = 1;
static struct area saved_marks = {.limit = 16 * GIB};

void probes_start(void)
{
    study = (struct study){.began = clock_now()};
    study_time = 0;
    first_clock = load_relaxed(&traffic.clock);
    store_relaxed(&due_clock, first_clock + ACCOUNT_BATCH_BYTES);
    store_relaxed(&due_at, study.began + MILLISECOND / 4);
}

static size_t backlog_bytes(void)
{
    return size_minus(load_relaxed(&traffic.freed_bytes),
                      load_relaxed(&heap_usage.reclaimed_bytes));
}

bool probe_is_urgent(void)
{
    return backlog_bytes() >= load_relaxed(&due_backlog);
}

/* Only a probe for allocation studies the heap, so no other may take its turn. */
bool probe_is_due(enum probe_cause cause, uint64_t now)
{
    return now >= load_relaxed(&due_at) ||
           (cause == PROBE_ALLOCATION &&
            (load_relaxed(&traffic.clock) >= load_relaxed(&due_clock) || probe_is_urgent()));
}

void probe_hasten(void)
{
    enum { MOST_HASTENED = 8 };
    static unsigned count;
    if (study.began && add_relaxed(&count, 1) <= MOST_HASTENED)
        store_relaxed(&due_at, 0);
}

uint64_t probe_wait_for_tick(void)
{
    static uint64_t wait;
    static size_t clock_before;
    size_t clock = load_relaxed(&traffic.clock) + load_relaxed(&traffic.freed_bytes);
    wait = clock == clock_before && wait ? size_min(2 * wait, LONGEST_TICK) : SHORTEST_TICK;
    clock_before = clock;
    return size_max(wait, size_minus(load_relaxed(&due_at), clock_now()));
}

static uint64_t spacing(uint64_t now)
{
    return size_min(FIRST_SPACING + SPACING_PER_SECOND * (now - study.began) / SECOND,
                    WIDEST_SPACING);
}

static bool save_and_clear_marks(void)
{
    size_t count = 0;
    FOR_EACH_SPAN(span)
        count += span_word_count(span);
    if (!area_ensure(&saved_marks, count * sizeof(uint64_t)))
        return false;
    uint64_t *saved = (uint64_t *)saved_marks.bytes;
    FOR_EACH_SPAN(span) {
        for (size_t word = 0; word < span_word_count(span); word++)
            *saved++ = span->bits[word].marked;
        mark_clear_span(span);
    }
    return true;
}

static void restore_marks(void)
{
    const uint64_t *saved = (const uint64_t *)saved_marks.bytes;
    FOR_EACH_SPAN(span)
        for (size_t word = 0; word < span_word_count(span); word++) {
            span->bits[word].marked = *saved++;
            span->bits[word].grey = 0;
        }
}

/* Pools and sheltered blocks bear on the verdict, so a trace is made whatever it costs each time
 * that the run's length has doubled, if not too soon after a long one. */
static bool trace_is_due(uint64_t now)
{
    static uint64_t due;
    if (now < due)
        return false;
    due = now + size_max(now - study.began, 40 * last_trace_time);
    return true;
}

/* Returns the time that the dearer passes took. */
static uint64_t study_closely(const struct stopped_world *world, size_t root_bytes)
{
    size_t retained = retention_measure();
    study.retained_bytes = size_max(study.retained_bytes, retained);

    uint64_t began = clock_now();
    size_t work = size_minus(heap_usage.bytes, heap_usage.held_bytes + mark_leader.absent_bytes) +
                  root_bytes + MIB;
    bool affordable = study_time + (uint64_t)(study_time_per_byte * (double)work) <
                      STUDY_CREDIT + (began - study.began) / spacing(began) / 2;
    /* Blocks are weighed by how long they live, so small heaps must not use up the credit. */
    static uint64_t rested_at;
    affordable &= began >= rested_at;
    bool must_explain = retained > 2 * study.traced_retained_bytes + NOTABLE_RETENTION_BYTES &&
                        retained > mark_leader.marked_bytes / 8;
    if (trace_is_due(began) || affordable || must_explain) {
        retention_trace(world);
        last_trace_time = clock_now() - began;
    }
    if (affordable) {
        mobility_study(world);
        cycles_study();
        study_time_per_byte = (double)(clock_now() - began) / (double)work;
        rested_at = clock_now() + (began - study.began) / 2;
    }
    uint64_t taken = clock_now() - began;
    study_time += taken;
    return taken;
}

static void judge(const struct stopped_world *world)
{
    reappearance_study(world);
    /* A weak reference would lead the program to a block that is about to be held. */
    declarations_end_unmarked();
    FOR_EACH_SPAN(span)
        for (size_t word = 0; word < span_word_count(span); word++)
            ledger_hold_unfreed(span, word, span_word_dead(span, word));
    store_relaxed(&ledger.marks, ledger.marks + 1);
}

static const char *probe_stopped(const struct stopped_world *world, enum probe_cause cause,
                                 uint64_t *studied_for)
{
    footprint_study(true);
    if (!mark_begin() || !save_and_clear_marks())
        return "dustpan ran out of memory";
    size_t root_bytes = 0;
    const char *failure = mark_kernel_roots(world);
    if (!failure)
        failure = mark_memory_roots(world, &root_bytes);
    if (!failure) {
        mark_soft_roots(world);
        mark_drain((struct drain_limits){policy_marking_threads(), FOREVER, NULL});
        study.probes++;
        if (cause == PROBE_ALLOCATION)
            *studied_for = study_closely(world, root_bytes);
        judge(world);
    }
    restore_marks();
    helpers_await_exit();
    mark_end();
    if (cause == PROBE_REPORT)
        study.unconfirmed_bytes = ledger_audit();
    return failure;
}

/* Major collections give the same evidence, so between frequent ones a dear probe adds little. */
static bool is_redundant(uint64_t cost)
{
    static uint64_t majors_before;
    uint64_t majors = gc_stats_read().major;
    bool any_since = majors > majors_before;
    majors_before = majors;
    return any_since && cost > MILLISECOND;
}

void probe_run(enum probe_cause cause, const char *refusal)
{
    uint64_t began = clock_now();
    uint64_t studied_for = 0;
    struct stopped_world world;
    const char *failure = refusal ? refusal : world_stop(&world);
    if (!failure) {
        failure = probe_stopped(&world, cause, &studied_for);
        world_resume(&world);
    }
    if (failure)
        study.failure = failure;

    uint64_t now = clock_now();
    add_relaxed(&shared_account.overhead, now - began);
    uint64_t cost = size_max(now - began - studied_for, 20 * MICROSECOND);
    bool redundant = is_redundant(cost);
    store_relaxed(&due_at, now + cost * spacing(now) * (redundant ? 4 : 1));
    if (cause != PROBE_ALLOCATION)
        return;
    size_t clock = load_relaxed(&traffic.clock);
    store_relaxed(&due_backlog, failure ? SIZE_MAX
                                        : backlog_bytes() + 128 * MIB +
                                              load_relaxed(&traffic.peak_unfreed_bytes));
    /* A thread that does not answer is waited for each time. */
    store_relaxed(&due_clock, failure
                                  ? SIZE_MAX
                                  : clock + size_max((clock - first_clock) / (redundant ? 1 : 2),
                                                     ACCOUNT_BATCH_BYTES));
}
