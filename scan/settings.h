/* What the user has asked of the collector. Set once, before the first collection. */
#pragma once

#include "scan/stats.h"

enum marking { MARKING_AUTO, MARKING_SERIAL, MARKING_PARALLEL, MARKING_CONCURRENT };
enum tracking { TRACK_AUTO, TRACK_ALWAYS, TRACK_NEVER };
enum copying { COPYING_ALIAS, COPYING_RELOCATE, COPYING_OFF };

extern struct gc_settings {
    bool reclaim;   /* false: never collect */
    bool assessing; /* reclaim only what the program has freed: see assess/ledger.h */
    size_t min_heap_bytes;
    size_t probation_bytes; /* SIZE_MAX follows the live heap */
    size_t young_bytes;
    unsigned young_percent; /* of the heap; with young_bytes also 0, the policy decides */
    enum marking marking;
    enum tracking tracking;
    enum copying copying;
    bool copy_check;
    bool copy_stress;
    uint64_t pause_goal;    /* nanoseconds */
    bool pause_goal_yields; /* it is the default, which may be traded for much time */
    double time_goal;       /* a fraction */
    void (*on_event)(const struct gc_event *event);
} gc_settings;
