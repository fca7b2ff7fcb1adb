/* Gathers what a report says about sites: the findings of a leak check, in run mode what the
 * collector has absorbed, and in assess mode what the ledger holds. One survey at a time. */
#pragma once

#include "preload/assess/verdict.h"
#include "preload/report/protocol.h"
#include "scan/leaks/live_roots.h"

struct surveyed_site {
    struct amount amount;
    uint32_t site;
    enum site_kind kind;
    /* Its parents lead to the direct leak or the root. Of a site's chains, this is the
     * largest. NULL unless a leak check found them. */
    const struct finding *finding;
    const struct retainer *retainer; /* likewise, for retained blocks */
};

struct survey {
    const char *unchecked_reason; /* NULL if a check ran */
    struct amount totals[SITE_KIND_COUNT];
    struct surveyed_site *sites; /* largest first */
    size_t site_count;
    const struct assessment *assessment; /* or NULL */
};

enum survey_depth {
    SURVEY_ABSORBED, /* no check */
    SURVEY_LEAKS,
    SURVEY_EVERYTHING, /* reachable sites too, with their chains */
};

/* Blocks that a child inherited are left out: they are its parent's to report. Runs within
 * world_enter(). */
struct survey survey_take(enum survey_depth depth, const struct live_state *caller);
void survey_release(void);

INLINE size_t survey_leaked_bytes(const struct survey *survey)
{
    return survey->totals[SITE_DIRECT].bytes + survey->totals[SITE_INDIRECT].bytes;
}
