/* Which words a walk may read. Unwind tables know nothing of a stack that was switched by hand, and
 * then lead anywhere. The thread's own stack is known to be readable; other pages are tried first.
 */
#pragma once

#include "heap/os/base.h"

extern THREAD_LOCAL struct range stack_known;

/* Before each walk. */
void stack_bounds_begin(uintptr_t sp);

bool stack_bounds_probe(uintptr_t slot);

INLINE bool stack_can_read(const uintptr_t *slot)
{
    return likely(range_has(stack_known, (uintptr_t)slot)) || stack_bounds_probe((uintptr_t)slot);
}
