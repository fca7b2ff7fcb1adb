/* The mark as a whole, on one thread or several. All of it runs under the collector's lock. */
#pragma once

#include "scan/mark/marker.h"
#include "scan/world.h"

/* The collector's own marker. Between drains it holds all outstanding work. */
extern struct marker mark_leader;

/* Forgets outstanding work. False when out of memory. */
bool mark_begin(void);

/* Gives back the memory of lists that have grown. */
void mark_end(void);

/* Clears the marks of a span that cannot be released meanwhile, and returns their bytes. */
size_t mark_clear_span(struct span *span);

/* Queues what the kernel holds; this comes before any look at memory. Then the other roots.
 * Each returns NULL, or the reason why a root may have been missed. */
const char *mark_kernel_roots(const struct stopped_world *world);
const char *mark_memory_roots(const struct stopped_world *world, size_t *scanned_bytes);

/* Queues what soft references keep, for a mark that is not to clear them. */
void mark_soft_roots(const struct stopped_world *world);

struct drain_limits {
    size_t threads;
    uint64_t deadline;
    const bool *abandon; /* may be NULL */
};

/* Scans what is queued and all that it leads to. False if a limit cut that short. */
bool mark_drain(struct drain_limits limits);
