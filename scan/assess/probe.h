/* An assessment collects just as `free=ignore` would, so that it can tell what that costs. Those
 * collections are too rare for evidence, so probes come between them. A probe is a full mark that
 * judges and studies the heap, reclaims nothing, and leaves the marks as it found them. */
#pragma once

#include "heap/os/base.h"

enum probe_cause {
    PROBE_ALLOCATION,
    /* A program that is tearing down keeps much that it has freed, which says nothing about
     * retention. So these look only for hidden pointers. */
    PROBE_FREE,
    PROBE_TICK,
    PROBE_REPORT, /* it also audits the ledger */
};

/* In a new process, once it can be stopped. */
void probes_start(void);

/* Takes no lock. `now` is clock_now(). */
bool probe_is_due(enum probe_cause cause, uint64_t now);

/* Whether even a concurrent mark should make way for it. */
bool probe_is_urgent(void);

/* Makes one due now, whatever it costs, unless that has been done several times. */
void probe_hasten(void);

/* A program may hide pointers while it neither allocates nor frees, so a timer also asks for
 * probes, ever more rarely while that lasts. Returns the time until it should next. */
uint64_t probe_wait_for_tick(void);

/* Within world_enter(). A `refusal` is the reason why no mark can be trusted. */
void probe_run(enum probe_cause cause, const char *refusal);
