#include "scan/policy/minors.h"

#include "scan/policy/backoff.h"
#include "scan/settings.h"

/* Smaller heaps leave minor collections nothing to save. */
#define LEAST_LIVE_BYTES (8 * MIB)
#define LEAST_YOUNG_BYTES MIB

static bool active;
static bool minor_since_major;
static size_t young_bytes = 4 * MIB;
static double major_cost;
static double savings; /* in nanoseconds, against major collections alone */
static struct backoff backoff;

bool minors_active(void)
{
    return active;
}

void minors_stop(void)
{
    active = false;
}

size_t minors_young_bytes(const struct sizing *sizing)
{
    if (gc_settings.young_bytes)
        return gc_settings.young_bytes;
    if (gc_settings.young_percent)
        return size_max(sizing->target_bytes / 100 * gc_settings.young_percent, 64 * KIB);
    return size_max(size_min(young_bytes, sizing->headroom_bytes / 2), LEAST_YOUNG_BYTES);
}

void minors_after_major(const struct sizing_facts *facts, bool can_track)
{
    backoff_count_major(&backoff);
    /* The heap was tracked for nothing. */
    if (active && !minor_since_major)
        backoff_extend(&backoff);
    minor_since_major = false;
    major_cost = (double)facts->mark_time;
    /* A little credit, so that the first few may lose. */
    if (!active)
        savings = major_cost / 4;
    bool worth_trying = gc_settings.young_bytes || gc_settings.young_percent ||
                        size_minus(facts->live_bytes, facts->absent_bytes) >= LEAST_LIVE_BYTES;
    active = can_track && (gc_settings.tracking == TRACK_ALWAYS ||
                           (facts->fruitful && worth_trying && !backoff.remaining));
}

static void resize_young(const struct outcome *outcome, const struct sizing *sizing,
                         uint64_t interval)
{
    young_bytes = minors_young_bytes(sizing);
    /* A pause that goes on roots and descriptors is as long with any young generation. */
    bool follows_size =
        outcome->trace_time + outcome->written_pages * MICROSECOND > outcome->pause_total / 8;
    if (follows_size &&
        (outcome->overlapped || outcome->pause_longest > gc_settings.pause_goal / 2))
        young_bytes -= young_bytes / 3;
    else if (outcome_cost(outcome) > gc_settings.time_goal * (double)interval &&
             (!follows_size || outcome->pause_longest < gc_settings.pause_goal / 3))
        young_bytes += young_bytes / 2;
}

void minors_after_minor(const struct outcome *outcome, const struct sizing *sizing,
                        size_t allocated, uint64_t interval)
{
    minor_since_major = true;
    /* Each byte that a minor collection frees puts the next major one off by that much. */
    size_t freed = size_minus(allocated + outcome->unmarked_bytes, outcome->marked_bytes);
    savings +=
        major_cost * (double)freed / (double)(sizing->headroom_bytes + 1) - outcome_cost(outcome);
    if (savings > major_cost) {
        savings = major_cost;
        backoff.length = 0;
    }
    if (savings < 0 && gc_settings.tracking != TRACK_ALWAYS) {
        active = false;
        backoff_extend(&backoff);
    }
    resize_young(outcome, sizing, interval);
}
