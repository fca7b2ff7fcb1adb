/* The collector, as the layer that faces the program sees it. Callers hold no lock of the heap and
 * have a thread record. */
#pragma once

#include "scan/assess/probe.h"
#include "scan/settings.h"
#include "scan/world.h"

/* After heap_start(), with gc_settings filled in. */
void gc_start(void);

/* An allocation that would grow the heap by this much found its budget spent: sweeps, collects, or
 * slows the caller down for a concurrent mark. Afterwards it may go beyond the budget. */
void gc_make_room(size_t request_bytes);

/* An allocation failed for good. Collects fully, and tells whether trying again makes sense. */
bool gc_recover(size_t request_bytes);

/* The last resort after that: the same, without what only soft references keep. */
bool gc_clear_soft_references(size_t request_bytes);

/* A complete major collection. `cause` is a static string. Gives up if the collector stays busy
 * until the deadline, and tells whether it was completed. */
bool gc_collect(const char *cause, uint64_t deadline);

/* A collection of whatever kind comes next, unless one is under way. */
void gc_torture(void);

/* Makes a probe if one is due and the collector is free. */
void gc_probe(enum probe_cause cause);
/* Makes one now, for a caller that is within world_enter(). */
void gc_probe_within_world(enum probe_cause cause);

/* Whether a helper is collecting beside the program. Takes no lock. */
bool gc_is_concurrent(void);

/* Whether there may soon be work that no allocation will set off: a collection when the program
 * goes idle, compaction, or a probe. Takes no lock. */
bool gc_wants_ticks(void);

/* Does that work if it is due. Returns the time until it should be called again, or 0. */
uint64_t gc_tick(void);

/* From now on nothing is reclaimed, for this static reason. */
void gc_decline(const char *reason);

/* A call has failed for want of memory. If aliases are what has used up the process's mappings,
 * undoes them for good and returns true. */
bool gc_yield_mappings(void);

/* Keeps collections out, and ends any that is under way, with its helpers. False, with nothing to
 * undo, if this thread already does so or the wait takes seconds. */
bool gc_exclude(void);
void gc_admit(void);

/* Around fork. gc_before_fork() also locks the heap, and its result goes to gc_after_fork(). */
struct fork_locks {
    bool collector;
    bool threads;
    bool heap;
};

struct fork_locks gc_before_fork(void);
void gc_after_fork(struct fork_locks locks, bool in_child);
