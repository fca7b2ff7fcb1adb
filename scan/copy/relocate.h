/* Mostly-copying collection of the young. After a mark, survivors in young spans that pass the pin
 * check are copied to spans of the next age, and the references to them are rewritten. Pinned ones
 * age where they lie, and old ones never move. */
#pragma once

#include "scan/world.h"

/* Between the end of a stopped mark and its sweep. After a minor mark, the cards must be set on
 * every old page that refers to a young block. If anything is in doubt, nothing moves. */
void relocate_young(const struct stopped_world *world, bool minor);
