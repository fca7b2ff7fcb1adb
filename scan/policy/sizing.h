/* How large the heap may grow before the next major collection. */
#pragma once

#include "heap/os/base.h"

struct sizing_facts {
    size_t live_bytes;      /* surely live; a concurrent mark also keeps what died during it */
    size_t kept_bytes;      /* marked or held */
    size_t root_bytes;      /* scanned outside the heap */
    size_t footprint_bytes; /* of the heap after the sweep */
    size_t typical_request_bytes;
    size_t allocated_bytes; /* since the major collection before */
    size_t garbage_bytes;   /* found since then */
    size_t absent_bytes;    /* of live blocks, in pages that were never touched */
    size_t stale_bytes;     /* of live blocks, those that the program is known to have freed */
    bool fruitful;
    bool has_leaked;          /* an earlier collection was fruitful */
    unsigned fruitless_count; /* in a row */
    uint64_t mark_time;
    uint64_t run_time; /* since the major collection before */
    size_t cgroup_bytes;
};

struct sizing {
    size_t target_bytes;
    /* At least target_bytes. The collection may be put off up to here if it would be costly. */
    size_t latest_bytes;
    size_t headroom_bytes;
    /* If not 0, the collection is due after this much allocation, whatever the heap's size. */
    size_t batch_bytes;
    const char *cause;    /* of a collection at that size */
    bool memory_is_short; /* what is live comes close to a limit */
};

struct sizing sizing_at_start(void);
struct sizing sizing_after_major(const struct sizing_facts *facts);

size_t sizing_probation(size_t live_bytes);
