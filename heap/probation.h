/* Probation. No collector can see an encoded pointer, so garbage is first held, untouched, until a
 * later collection agrees and the held total passes the budget. Batches leave oldest first, so a
 * held block outlasts none of what it points to. A program that frees or writes a held block is
 * hiding pointers, and that size class is spared from then on. */
#pragma once

#include "heap/os/lock.h"
#include "heap/span.h"

/* Holds slots that a sweep found dead. The caller holds the span's lock. */
void probation_hold(struct span *span, size_t word, uint64_t slots);

/* After a complete sweep: lets go of blocks that were marked again, and reclaims the overflow. */
void probation_settle(void);

/* The program passed a held block to free() or realloc(). */
void probation_caught(struct block block);

/* The blocks of a spared class are roots. */
bool probation_spares(unsigned size_class);
bool probation_spares_any(void);
