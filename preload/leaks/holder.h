/* Says what a root is, in a report's terms. */
#pragma once

#include "preload/sites/modules.h"
#include "scan/leaks/findings.h"

struct root_description {
    const char *kind;
    const char *name;            /* or NULL */
    const struct module *module; /* for a global */
};

/* Valid until the next call. */
struct root_description holder_describe(struct holder holder);
