/* The checking build's proof that a minor or concurrent mark holds all that a full stopped one
 * would. Both scan all roots in their last stop, so they agree exactly if no marked block points
 * to an unmarked one. A dangling pointer whose target was allocated after it was scanned is the
 * one harmless exception, and a shadow of every scanned pointer tells it from a missed write. */
#pragma once

#include "scan/world.h"

/* All marks are about to be cleared, so earlier scans no longer count. */
void verify_forget_scans(void);

/* From the marker, before it scans these bytes. Safe on several threads at once. */
void verify_note_scan(const uint8_t *bytes, size_t count);

/* Aborts on a pointer that the mark has missed. */
void verify_marks(const struct stopped_world *world);
