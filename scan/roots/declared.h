/* The roots that a program makes through dustpan.h. */
#pragma once

#include "scan/roots/roots.h"

/* Kept blocks, the tokens of notices, and added ranges. Returns NULL, or the reason why some root
 * could not be read. */
const char *declared_roots_visit(const struct stopped_world *world, root_visitor *visit,
                                 void *context);

/* Blocks with soft references, which are roots unless memory is short. */
void declared_roots_visit_soft(const struct stopped_world *world, root_visitor *visit,
                               void *context);
