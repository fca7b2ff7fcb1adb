/* A module's file, with its separate debug file if it has one. Addresses are those in the file. */
#pragma once

#include "cli/symbols/intervals.h"

struct image;

/* NULL if neither the path nor the installed debug files have that build. `build_id` may be NULL.
 */
struct image *image_open(const char *path, const char *build_id);

/* Where else to look for modules: the root of a process in a container. */
void image_set_root(const char *root);

/* The function or variable at an address, or NULL. */
const struct interval *image_symbol(struct image *image, uint64_t address);

/* The compilation unit at an address, or NULL. `*address` becomes the address in the debug
 * information. */
struct interval *image_unit(struct image *image, uint64_t *address);

/* The function within a unit, or the block or inlined call within a function. NULL if none. */
struct interval *image_inner_scope(struct interval *scope, uint64_t address);
