#include "scan/policy/overlap.h"

#include "heap/settings.h"
#include "scan/policy/backoff.h"
#include "scan/settings.h"

/* A program that forks all the time would never see a concurrent mark end. */
enum { ABANDONS_TOLERATED = 2, BYTES_SURELY_TRACED_PER_NANOSECOND = 3 };

static size_t runway_bytes;
static unsigned abandons;
static struct backoff backoff;
static size_t lost_at_bytes; /* live, if the last concurrent mark lost; else 0 */

bool overlap_is_allowed(void)
{
    if (abandons > ABANDONS_TOLERATED || gc_settings.marking != MARKING_AUTO)
        return abandons <= ABANDONS_TOLERATED && gc_settings.marking == MARKING_CONCURRENT;
    /* A small heap misses the goal only by being preempted, which a helper would be too. */
    size_t bytes =
        size_minus(load_relaxed(&heap_usage.bytes), load_relaxed(&heap_usage.held_bytes));
    return !backoff.remaining &&
           bytes >= gc_settings.pause_goal * BYTES_SURELY_TRACED_PER_NANOSECOND;
}

size_t overlap_runway_bytes(void)
{
    return runway_bytes;
}

/* Beyond what a stopped mark would have cost the program. */
static double excess_cost(const struct outcome *outcome)
{
    return outcome_cost(outcome) - (double)(outcome->trace_time + outcome->pause_total);
}

bool overlap_is_swamped(size_t faulted_pages, uint64_t time)
{
    return gc_settings.marking == MARKING_AUTO &&
           outcome_cost(&(struct outcome){.written_pages = faulted_pages}) > (double)time / 3;
}

void overlap_after_major(const struct outcome *outcome, uint64_t interval)
{
    abandons = 0;
    backoff_count_major(&backoff);
    /* A stopped mark of a larger heap costs more, so the question is open again. */
    if (outcome->marked_bytes > lost_at_bytes + lost_at_bytes / 2)
        backoff.remaining = lost_at_bytes = 0;
    if (!outcome->overlapped)
        return;
    runway_bytes = outcome->allocated_meanwhile + outcome->allocated_meanwhile / 8;
    bool paused_long =
        outcome->pause_longest > size_max(outcome->trace_time / 2, gc_settings.pause_goal);
    double overdraft = outcome->swamped
                           ? 4
                           : excess_cost(outcome) / (gc_settings.time_goal * (double)interval + 1);
    bool lost = paused_long || overdraft > 1;
    /* One long pause may have been the scheduler's doing. */
    if (overdraft > 1 || (lost && lost_at_bytes))
        backoff_extend(&backoff);
    /* The next try waits until this one has been paid for. */
    if (overdraft > 1)
        backoff.remaining =
            size_max(backoff.remaining, size_min((size_t)(4 * overdraft), BACKOFF_LONGEST));
    if (!lost)
        backoff.length = 0;
    lost_at_bytes = lost ? outcome->marked_bytes : 0;
}

void overlap_after_abandon(void)
{
    abandons++;
}
