/* Allocation sites: the note that ties a block to the stack that allocated it. Leaks mode notes
 * every block, and run mode a sample. */
#pragma once

#include "preload/sites/capture.h"
#include "preload/sites/sampling.h"

INLINE void sites_note(struct block block, uint32_t site, size_t requested)
{
    *note_of(block) = note_for(block, site, requested);
}

/* The program freed a block that stays allocated, so it is no leak. */
INLINE void sites_forget(struct block block)
{
    note_of(block)->site = SITE_NONE;
}
