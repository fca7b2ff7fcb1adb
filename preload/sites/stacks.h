/* Every distinct stack, as a tree in which each node is a frame under its caller's node. A site is
 * the number of a stack's innermost node. Nodes never change.
 *
 * Branching recursion gives a program a new stack at almost every call. Once there are very many,
 * new stacks are folded: a frame that is already in the stack takes it back to that frame. */
#pragma once

#include "scan/leaks/note.h"

struct stack_node {
    uint32_t caller; /* SITE_UNKNOWN for the outermost */
    uint32_t frame;
};

/* The site of a frame that is called from a site. Takes tables_lock. */
uint32_t stack_descend(uint32_t caller, uint32_t frame);

/* For a site from SITE_FIRST on. */
struct stack_node stack_node(uint32_t site);

/* Every site is below this. */
uint32_t stack_limit(void);

/* Changes whenever a stack that was seen before may now have another site. */
uint32_t stacks_epoch(void);

bool stacks_are_folded(void);
bool stack_is_inherited(uint32_t site);

/* These two need tables_lock. In a new child all stacks get new sites, which tells its own blocks
 * from inherited ones. */
void stacks_forget_addresses(void);
void stacks_begin_child(void);
