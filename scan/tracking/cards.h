/* The remembered set: a card for each heap page whose marked blocks may point to unmarked ones.
 * A card is set when the barrier reports a write, and stays set while the page refers to a block
 * that the next minor collection will unmark. Spans must not be released during these calls. */
#pragma once

#include "heap/span.h"

/* Sets the cards of pages written since they were last looked at, in the spans that `wanted`
 * accepts, and protects those pages. *written_pages receives their number. False when out of
 * memory. */
bool cards_refresh(bool (*wanted)(struct span *span), size_t *written_pages);

/* How many of the pages that the last refresh found had cost the program a fault. */
size_t cards_faulted_pages(void);

/* Stops tracking the heap outside the spans that `wanted` accepts. Those may be released meanwhile.
 */
void cards_untrack_except(bool (*wanted)(struct span *span));

/* Scans the marked blocks on set cards. Cards that lead to spans below `young_age` stay set.
 * False if the deadline passed first. */
bool cards_scan(uint8_t young_age, uint64_t deadline);

/* Visits the marked blocks on set cards, or the parts of them that lie there. */
void cards_visit_marked(void (*visit)(struct range blocks));

void cards_clear(void);
