/* Roots in memory: every mapping outside the zone that the program can have written a pointer to.
 * That takes in data segments, TLS, the brk heap, and stacks with the registers saved on them.
 *
 * Most of a stack below its pointer counts too, since a coroutine's stack may lie inside a live
 * frame. The nearest few KiB do not: calls that have returned litter them with addresses, and a
 * single one into a queue would keep every node that was added later. A stack that anything runs on
 * has that much room to spare, and a thread that is known to have carved one up is scanned whole.
 */
#pragma once

#include "scan/roots/mappings.h"
#include "scan/world.h"

struct root {
    struct range range;            /* aligned to 16 bytes */
    const void *contents;          /* the range itself, or a copy that lasts for the visit */
    const struct mapping *mapping; /* NULL for words gathered from elsewhere */
};

typedef void root_visitor(const struct root *root, void *context);

/* Returns NULL, or the reason why some root could not be read. */
const char *roots_visit_mappings(const struct stopped_world *world, root_visitor *visit,
                                 void *context);

/* Those parts of a range, aligned to 16 bytes, that the above may pass over: readable memory of
 * devices, and of files that the process cannot write. Reading them cannot fault. */
const char *roots_visit_passed_over(const struct stopped_world *world, struct range range,
                                    root_visitor *visit, void *context);

/* What threads hold outside mappings: stacks inside the heap, frames on dustpan's own signal
 * stacks, and arguments of threads that have yet to start. */
void roots_visit_threads(const struct stopped_world *world, root_visitor *visit, void *context);

/* Visits one word as a root. */
void roots_visit_word(uintptr_t word, root_visitor *visit, void *context);

/* The program has taken write access from these pages, so they may hold pointers although they
 * look like a file that is only read. */
void roots_note_write_revoked(struct range range);
