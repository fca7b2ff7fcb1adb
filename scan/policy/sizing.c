#include "scan/policy/sizing.h"

#include "heap/settings.h"
#include "scan/assess/study.h"
#include "scan/settings.h"

#define LEAST_HEADROOM_BYTES (2 * MIB)
#define MOST_EXTRA_HEADROOM_BYTES (32 * MIB)
#define DEFAULT_PROBATION_BYTES (8 * MIB)
/* Below this footprint, memory is cheaper than a collection that finds nothing. */
#define SMALL_HEAP_BYTES (72 * MIB)

enum { STEPS_TO_FULL_BACKOFF = 8 };

size_t sizing_probation(size_t live_bytes)
{
    if (heap_settings.free_ignored)
        return 0;
    if (gc_settings.probation_bytes != SIZE_MAX)
        return gc_settings.probation_bytes;
    /* Held garbage must not be what runs a limited heap out of memory. */
    size_t room = size_minus(heap_settings.max_bytes, live_bytes);
    return size_max(size_min(size_max(DEFAULT_PROBATION_BYTES, live_bytes / 4), room / 4), 1);
}

/* Collects somewhat before a limit, but never so often that the program makes no headway. */
static void respect_limit(struct sizing *sizing, size_t limit, const struct sizing_facts *facts,
                          const char *cause)
{
    size_t kept_bytes = facts->kept_bytes;
    sizing->memory_is_short |= facts->live_bytes > limit - limit / 8;
    size_t highest = size_max(limit, kept_bytes + size_max(kept_bytes / 16, MIB));
    if (highest < sizing->target_bytes) {
        sizing->target_bytes = highest;
        sizing->headroom_bytes = highest - kept_bytes;
    }
    if (highest < sizing->latest_bytes) {
        sizing->latest_bytes = highest;
        sizing->cause = cause;
    }
}

static struct sizing within_limits(size_t target, size_t latest, const struct sizing_facts *facts)
{
    target = size_max(target, gc_settings.min_heap_bytes);
    struct sizing sizing = {target, size_max(target, latest), size_minus(target, facts->kept_bytes),
                            .cause = "allocation"};
    size_t max = heap_settings.max_bytes;
    respect_limit(&sizing, size_max(max - max / 32, size_min(gc_settings.min_heap_bytes, max)),
                  facts, "max-heap");
    /* The cgroup also pays for the program's other memory. */
    respect_limit(&sizing, size_minus(facts->cgroup_bytes / 5 * 4, facts->root_bytes), facts,
                  "cgroup-limit");
    return sizing;
}

struct sizing sizing_at_start(void)
{
    /* Nothing could leave probation any sooner. */
    size_t first = size_min(sizing_probation(0), DEFAULT_PROBATION_BYTES);
    return within_limits(size_max(first, LEAST_HEADROOM_BYTES), 0,
                         &(struct sizing_facts){.cgroup_bytes = SIZE_MAX});
}

static size_t most_headroom(size_t work, const struct sizing_facts *facts)
{
    /* Garbage on probation stays for a second round, so it takes the room twice over. */
    if (!heap_settings.free_ignored)
        return size_max(LEAST_HEADROOM_BYTES,
                        heap_settings.probation_bytes ? work / 4 : work / 8 * 5);
    /* Room for only a few blocks would mean a collection for nearly each. */
    size_t for_requests = size_min(16 * facts->typical_request_bytes, 4 * LEAST_HEADROOM_BYTES);
    return size_max(size_max(LEAST_HEADROOM_BYTES, for_requests), work / 8 * 5);
}

/* Enough to meet the time goal at the present rate of garbage, within a sane footprint. */
static size_t headroom_for(const struct sizing_facts *facts)
{
    size_t work = size_minus(facts->live_bytes, size_max(facts->absent_bytes, facts->stale_bytes)) +
                  facts->root_bytes;
    size_t most = most_headroom(work, facts);
    if (!facts->fruitful)
        return most;
    double rate = (double)facts->garbage_bytes / (double)(facts->run_time + 1);
    double wanted = rate * (double)facts->mark_time / gc_settings.time_goal;
    /* The spans that many threads hold open are room too. */
    size_t for_small_heap = size_min(
        most / 4 * 3, size_minus(4 * LEAST_HEADROOM_BYTES, load_relaxed(&heap_usage.active_bytes)));
    /* A program that does little but allocate gets somewhat more, unless its heap is large. */
    if (heap_settings.free_ignored && wanted > 4 * (double)most &&
        work < 8 * MOST_EXTRA_HEADROOM_BYTES)
        most += size_min(size_max(work / 4, for_small_heap), MOST_EXTRA_HEADROOM_BYTES);
    size_t least = size_max(LEAST_HEADROOM_BYTES, work / 4);
    return wanted >= (double)most ? most : size_max((size_t)wanted, least);
}

/* How far a heap may grow after a collection that found nothing. */
static size_t backoff_growth(size_t bytes)
{
    if (bytes >= SMALL_HEAP_BYTES - SMALL_HEAP_BYTES / 8)
        return bytes + size_min(bytes, 2 * SMALL_HEAP_BYTES);
    return size_max(size_min(3 * bytes, SMALL_HEAP_BYTES - bytes),
                    size_max(bytes / 2, DEFAULT_PROBATION_BYTES));
}

struct sizing sizing_after_major(const struct sizing_facts *facts)
{
    if (!facts->fruitful && !heap_settings.free_ignored) {
        /* The program frees what it allocates, so back off geometrically. */
        size_t footprint = facts->footprint_bytes;
        size_t touched = size_minus(footprint, facts->absent_bytes);
        size_t latest = footprint + backoff_growth(touched);
        /* One that has leaked gets there by steps: a stale pointer may just have hidden the leak.
         */
        if (facts->has_leaked && facts->fruitless_count < STEPS_TO_FULL_BACKOFF)
            return within_limits(
                footprint + size_min(headroom_for(facts) << (facts->fruitless_count - 1) / 2,
                                     latest - footprint),
                0, facts);
        return within_limits(footprint + size_max(touched / 2, LEAST_HEADROOM_BYTES), latest,
                             facts);
    }
    size_t headroom = headroom_for(facts);
    size_t headway = size_max(headroom / 4, size_max(MIB, facts->live_bytes / 16));
    /* An active span counts whole, though on average half of it is still to be used. */
    size_t unused = heap_settings.free_ignored
                        ? size_min(load_relaxed(&heap_usage.active_bytes) / 2, LEAST_HEADROOM_BYTES)
                        : 0;
    size_t held = load_relaxed(&heap_usage.held_bytes) + unused +
                  (gc_settings.assessing ? study_extra_headroom() : 0);
    struct sizing sizing = within_limits(
        size_max(facts->live_bytes + held + headroom, facts->kept_bytes + headway), 0, facts);
    /* The peak holds two batches of garbage. Were each to fill whatever room there is, large and
     * small ones would take turns, and the large would grow. */
    if (heap_settings.probation_bytes && facts->garbage_bytes > facts->allocated_bytes / 2)
        sizing.batch_bytes = sizing.headroom_bytes;
    return sizing;
}
