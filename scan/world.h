/* The stopped world: the state in which roots and blocks may be read and stay as they are. */
#pragma once

#include "heap/os/lock.h"
#include "scan/threads/thread.h"

/* Proof that all other threads are held, that every lock of the heap is ours, that `mappings` is
 * up to date, and that every allocated block is readable. */
struct stopped_world {
    bool heap_has_protected_pages;
    uint32_t protection_keys;
};

/* The right to stop the world, to sweep, and to use the collector's stack. */
extern struct lock collector_lock;

/* Runs `work` on the collector's stack with all signals blocked. The caller holds collector_lock
 * and has a thread record. False when out of memory, or if signals cannot be blocked. */
bool world_enter(void (*work)(void *), void *argument);

/* Within world_enter(), or on a helper. Returns NULL, and then world_resume() must follow, or the
 * reason why the world cannot be stopped. */
const char *world_stop(struct stopped_world *world);
void world_resume(struct stopped_world *world);

/* The part of a stop that copying needs: the threads and the locks, but not the mappings. With
 * `insist`, it goes ahead without threads that do not answer. */
const char *world_hold(struct stopped_world *world, bool insist);
void world_release(struct stopped_world *world);

/* Calls `visit` on each block that has a page which the program made unwritable. */
void world_visit_protected_blocks(const struct stopped_world *world,
                                  void (*visit)(struct block block, void *context), void *context);

/* Tells a process from its vfork children, which share its memory and must leave it alone, and
 * from children that were forked behind libc's back. */
enum lineage { LINEAGE_SELF, LINEAGE_SHARES_MEMORY, LINEAGE_FORKED };
enum lineage world_lineage(void);
void world_claim_process(void);
