/* Every distinct stack, as a tree in which each node is a frame under its caller's node. A site is
 * the number of a stack's innermost node. Nodes never change; anyone may read them, and writers
 * hold the lock in capture.c. */
#pragma once

#include "scan/leaks/note.h"

struct stack_node {
    uint32_t caller; /* SITE_UNKNOWN for the outermost */
    uint32_t frame;
};

/* `frames` runs from the innermost outwards. */
uint32_t stack_intern(const uint32_t *frames, size_t count);

/* For a site from SITE_FIRST on. */
struct stack_node stack_node(uint32_t site);

/* Every site is below this. */
uint32_t stack_limit(void);

/* In a new child: from now on all stacks get new sites, which tells its blocks from inherited ones.
 */
void stacks_begin_child(void);
bool stack_is_inherited(uint32_t site);
