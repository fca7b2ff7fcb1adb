/* Clears the marks that a collection is about to make anew. */
#pragma once

#include "heap/span.h"
#include "scan/journal.h"

bool generation_is_old(struct span *span);

/* Both add the size of each generation to the event. */
void generations_unmark_all(struct gc_event *event, bool heap_locked);
/* With the world stopped. Returns the bytes that had been marked. */
size_t generations_unmark_young(struct gc_event *event);
