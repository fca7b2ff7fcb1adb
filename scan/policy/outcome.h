/* What a completed mark found and cost. */
#pragma once

#include "heap/os/clock.h"

struct outcome {
    bool minor;
    bool overlapped;
    bool swamped; /* it stopped overlapping, because the program wrote too much */
    bool tracked;
    size_t marked_bytes;   /* newly */
    size_t unmarked_bytes; /* of survivors, before a minor mark */
    size_t absent_bytes;   /* of those marked, in pages that were never touched */
    size_t root_bytes;
    size_t written_pages; /* that took a fault */
    size_t allocated_meanwhile;
    uint64_t pause_total;
    uint64_t pause_longest;
    uint64_t trace_time; /* in a stop with all threads, as measured or estimated */
};

/* To the program. The first write to a protected page faults, and may split a huge page. */
static inline double outcome_cost(const struct outcome *outcome)
{
    return (double)(outcome->pause_total + outcome->written_pages * 2 * MICROSECOND);
}
