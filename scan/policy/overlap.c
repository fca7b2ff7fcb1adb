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

/* It loses if it does not shorten the pause, or if its faults cost much more than it saves. */
static bool has_lost(const struct outcome *outcome, uint64_t interval)
{
    return outcome->pause_longest > size_max(outcome->trace_time / 2, gc_settings.pause_goal) ||
           outcome_cost(outcome) >
               2 * (double)outcome->trace_time + gc_settings.time_goal * (double)interval;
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
    bool lost = has_lost(outcome, interval);
    /* One long pause may have been the scheduler's doing. */
    if (lost && lost_at_bytes)
        backoff_extend(&backoff);
    if (!lost)
        backoff.length = 0;
    lost_at_bytes = lost ? outcome->marked_bytes : 0;
}

void overlap_after_abandon(void)
{
    abandons++;
}
