/* All that a mark starts from, for passes that need to know what each root is. */
#pragma once

#include "scan/roots/holder.h"
#include "scan/roots/roots.h"

/* holder.address is that of the root's first byte. */
typedef void held_root_visitor(const struct root *root, struct holder holder);

/* Returns NULL, or the reason why some root could not be read. */
const char *all_roots_visit(const struct stopped_world *world, held_root_visitor *visit);
