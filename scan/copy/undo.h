/* Giving aliased spans private pages again. The caller holds the collector's lock. */
#pragma once

#include "heap/os/clock.h"
#include "heap/os/lock.h"
#include "heap/span.h"
#include "scan/settings.h"

INLINE bool is_aliased(uintptr_t address)
{
    return heap_has(address) && load_relaxed(&SPAN_TABLE[heap_unit_of(address)].aliased);
}

/* When a stop that makes or undoes aliases has to wind up. */
INLINE uint64_t slice_deadline(uint64_t began)
{
    return gc_settings.copy_stress ? FOREVER : began + gc_settings.pause_goal / 4 * 3;
}

bool undo_is_needed(struct range range);

/* Works in stops that keep to the pause goal. False if aliases remain. */
bool undo_aliases(struct range range);

/* These two need the world stopped. undo_span() is false if the kernel refused. */
bool undo_span(struct span *span);
void review_in_stop(struct span *span);
