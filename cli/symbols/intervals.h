/* Finds what lies at an address: a symbol, or a scope of the debug information. */
#pragma once

#include "cli/common.h"

#include <elfutils/libdw.h>

struct interval {
    struct range range;
    const char *name;        /* of a symbol */
    unsigned rank;           /* of those that start together, the lowest is found */
    Dwarf_Die die;           /* of a unit, function or inner scope */
    struct intervals *inner; /* the scopes directly within it; shared by all its ranges */
};

struct intervals {
    struct interval *items;
    size_t count;
    bool ready; /* filled in and sorted */
};

void intervals_finish(struct intervals *intervals);

/* NULL if there is none. */
struct interval *intervals_find(const struct intervals *intervals, uint64_t address);
