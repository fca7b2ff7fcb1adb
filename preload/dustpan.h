/* For programs that want to talk to dustpan when it is there. Nothing needs to be linked: without
 * the preloaded library, each call does nothing and returns 0. */
#ifndef DUSTPAN_H
#define DUSTPAN_H

#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>

/* Fields are only ever added at the end. */
struct dustpan_stats {
    uint64_t minor_collections;
    uint64_t major_collections;
    uint64_t skipped_collections;
    uint64_t pause_max_ns;
    uint64_t pause_total_ns;
    uint64_t heap_bytes;
    uint64_t peak_heap_bytes;
    uint64_t live_bytes; /* found by the last collection */
    uint64_t held_bytes; /* on probation */
    uint64_t reclaimed_bytes;
};

/* Runs a major collection and returns unused memory to the kernel. Returns 1 if it took place. */
static inline int dustpan_collect(void)
{
    int (*collect)(void);
    *(void **)&collect = dlsym(NULL, "dustpan_library_collect");
    return collect ? collect() : 0;
}

/* Returns 1 if it has filled in the statistics. */
static inline int dustpan_get_stats(struct dustpan_stats *stats)
{
    int (*get)(struct dustpan_stats *, size_t);
    *(void **)&get = dlsym(NULL, "dustpan_library_get_stats");
    return get ? get(stats, sizeof *stats) : 0;
}

#endif
