/* The roots that count in a leak report. The collector keeps whatever might be a pointer; here a
 * stale word would hide a leak, so stacks count only from their pointer up, and those of ended
 * threads not at all. */
#pragma once

#include "scan/leaks/findings.h"
#include "scan/world.h"

enum { CALLEE_SAVED_COUNT = 6 };

/* What the program itself holds in the calling thread: either of the two parts. */
struct live_state {
    const ucontext_t *interrupted;

    uintptr_t sp;
    uintptr_t registers[CALLEE_SAVED_COUNT];
};

/* holder.address is that of the first word. */
typedef void live_root_visitor(const uintptr_t *words, size_t count, struct holder holder);

/* Visits memory before stacks and registers, since it holds things for longer. Returns NULL, or
 * the reason why some root could not be read. */
const char *live_roots_visit(const struct stopped_world *world, const struct live_state *caller,
                             live_root_visitor *visit);
