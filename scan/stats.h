/* What the collector has done in this process. Times are in nanoseconds. */
#pragma once

#include "heap/os/base.h"
#include "scan/copy/refusal.h"

struct gc_stats {
    uint64_t minor;
    uint64_t major;
    uint64_t skipped;
    uint64_t pause_max;
    uint64_t pause_total;
    size_t heap_bytes; /* in spans and large blocks now */
    size_t peak_heap_bytes;
    size_t live_bytes; /* found by the last collection */
    size_t held_bytes; /* on probation */
    size_t reclaimed_bytes;
    size_t copied_bytes;
    size_t relocated_bytes;
    size_t aliased_bytes; /* of addresses that are aliases now */
    size_t pinned_bytes[REFUSAL_COUNT];
    bool write_tracking;            /* whether a collection has used it */
    const char *no_tracking_reason; /* why it cannot be used, or NULL */
    const char *skip_reason;        /* of the last skipped collection, or NULL */
};

/* Takes no lock and is safe in a signal handler. */
struct gc_stats gc_stats_read(void);

/* One collection, or one that was skipped. The strings are static. */
struct gc_event {
    uint64_t number;
    const char *cause;       /* "allocation", "max-heap", "request", ... */
    const char *kind;        /* "major", "minor", "concurrent", "alias", "unalias" or "skipped" */
    const char *skip_reason; /* or NULL */
    const char *tracking;    /* "on", "off" or "unavailable" */
    uint64_t pause;
    size_t bytes_before;
    size_t bytes_after; /* live, plus held */
    size_t held_bytes;
    size_t young_bytes;
    size_t survivor_bytes;
    size_t old_bytes;
};
