/* Sorts every allocated block by Valgrind's rules, which are stricter than the collector's: a
 * reference is an aligned word that points into the bytes that were asked for.
 *
 *   reachable  a chain of pointers to the starts of blocks leads there from a root
 *   possible   a chain does, but some pointer in it points into the middle
 *   direct     no chain does, and no other lost block points there; also one block of each cycle
 *   indirect   only lost blocks point there
 *
 * It changes nothing in the heap. */
#pragma once

#include "scan/leaks/live_roots.h"

struct classify_request {
    struct live_state caller;
    bool with_chains;
    size_t sample_bytes; /* see amount_sampled() */
    /* Whether a site's blocks are reachable wherever their pointers are. */
    bool (*site_is_root)(uint32_t site);
};

/* Stops the world and fills in the findings. Runs within world_enter(). Returns NULL, or the reason
 * why there are none. */
const char *classify_heap(const struct classify_request *request);
