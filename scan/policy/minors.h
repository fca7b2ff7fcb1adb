/* Whether minor collections pay, and how large the young generation is. */
#pragma once

#include "scan/policy/outcome.h"
#include "scan/policy/sizing.h"

/* Whether the next collection may be a minor one. */
bool minors_active(void);
void minors_stop(void);

size_t minors_young_bytes(const struct sizing *sizing);

void minors_after_major(const struct sizing_facts *facts, bool can_track);

/* `allocated` and `interval` count from the collection before. */
void minors_after_minor(const struct outcome *outcome, const struct sizing *sizing,
                        size_t allocated, uint64_t interval);
