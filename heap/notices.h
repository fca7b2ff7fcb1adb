/* The tokens by which a program is told of collected blocks. A notice waits on its block's list,
 * and moves to the queue without allocating. A list is the number of its first notice, or 0.
 * declarations.c serialises the calls. */
#pragma once

#include "heap/os/base.h"

/* False when out of memory. */
bool notices_add(uint32_t *list, uintptr_t token);

/* Each leaves the list empty. */
void notices_post(uint32_t *list);
void notices_cancel(uint32_t *list);

/* Takes the oldest notice off the queue, if there is one. */
bool notices_take(uintptr_t *token);

/* Needs no lock. */
bool notices_are_waiting(void);

/* Visits the tokens that are on a list or in the queue, unless they are 0. */
void notices_visit_tokens(void (*visit)(uintptr_t token, void *context), void *context);
