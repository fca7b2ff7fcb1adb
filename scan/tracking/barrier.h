/* The write barrier is the kernel's: userfaultfd write-protects heap pages and lifts the protection
 * by itself at the first write, a system call's included, and PAGEMAP_SCAN reads and restores it.
 * A page that was never protected, or that has lost its protection in any way, counts as written.
 * All of this runs under the collector's lock. */
#pragma once

#include "heap/os/base.h"

/* Opens the descriptors unless they are open; this belongs in a stop. Returns NULL, or the reason
 * why there is no barrier. */
const char *barrier_open(void);

/* That reason, once an attempt has failed for good. */
const char *barrier_lack(void);

/* Extends the barrier to all that the heap has mapped by now, and readies the calls below. */
void barrier_cover_heap(void);

/* Visits the written pages of a range and protects them again. On any error that is all of it. */
void barrier_take_written(struct range range, void (*visit)(struct range written));

/* Lifts the protection of a range, so that writes cost nothing. Its pages count as written. */
void barrier_lift(struct range range);

/* In the child of a fork, where the descriptors would act on the parent. */
void barrier_forget(void);
