/* Ranges that the program has made roots. One inside a block keeps that block, counts even if the
 * block is pointer-free, and ends when the block is freed. Any other matters where it covers memory
 * that the scan of mappings passes over. */
#pragma once

#include "scan/roots/roots.h"

/* A range that is added twice must be removed twice. Adding fails when out of memory, or for a
 * range that begins in the heap and does not lie inside one allocated block. */
bool added_roots_add(struct range range);
bool added_roots_remove(struct range range);

/* Returns NULL, or the reason why some range could not be read. */
const char *added_roots_visit(const struct stopped_world *world, root_visitor *visit,
                              void *context);
