/* The pin check, which both kinds of copying must pass. Aliasing keeps addresses, so only the
 * state of the pages can refuse it. Relocation also needs every reference to the block to be an
 * aligned, untagged pointer to its start that lies inside another block. */
#pragma once

#include "scan/copy/refusal.h"
#include "scan/world.h"

/* What has been copied and refused so far in this process. */
extern struct copy_totals {
    size_t copied_bytes;
    size_t relocated_bytes;
    size_t pinned_bytes[REFUSAL_COUNT];
} copy_totals;

/* Looks at what the threads and the kernel are doing with pages. Each stop that copies begins with
 * this. False when out of memory. */
bool pin_check_begin(const struct stopped_world *world);

/* For the pages of a span. */
enum refusal pin_check_pages(const struct span *span);

/* Calls `visit` with each span that a parked thread's call may be using. */
void pin_check_visit_call(const struct thread *thread,
                          void (*visit)(struct span *span, void *context), void *context);

/* For blocks that are to be relocated: a word for each slot of an enrolled span. It holds a
 * refusal, or nothing, and has room for the caller to put the new address. */
bool pin_check_enrol(const struct span *span);
uintptr_t *pin_check_verdict(struct block block); /* NULL if the span is not enrolled */

/* Pins whatever a root refers to. Returns NULL, or why some root could not be read. */
const char *pin_check_roots(const struct stopped_world *world);

/* Pins what these bytes of blocks refer to inexactly, and visits each exact reference to a block of
 * an enrolled span. */
void pin_check_contents(struct range range, void (*exact)(uintptr_t *place));
/* The same for all marked blocks of a span. */
void pin_check_marked(const struct span *span, void (*exact)(uintptr_t *place));

/* Gives back the memory of the verdicts. */
void pin_check_release(void);
