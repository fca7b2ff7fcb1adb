/* In run mode: which allocations get a stack, and what the collector has taken from each site. */
#pragma once

#include "scan/leaks/note.h"

/* The bytes until the next sample, drawn at random so that no rhythm in the program hides a site.
 * SIZE_MAX if there are to be none. */
size_t sites_next_sample(void);

/* For heap_settings.on_noted_reclaim. */
void sites_reclaimed(struct block block);

/* An estimate of what the collector has taken from a site. */
struct amount sites_reclaimed_from(uint32_t site);

/* For sites below `site_limit`. The caller holds tables_lock. */
void sampling_make_room(uint32_t site_limit);
