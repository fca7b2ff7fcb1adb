/* When to collect, and how. All of it runs under the collector's lock. */
#pragma once

#include "scan/policy/outcome.h"
#include "scan/settings.h"

struct plan {
    const char *cause;
    bool minor;
    bool tracked;      /* wants the write barrier */
    bool may_overlap;  /* a mark that outlasts the pause goal goes on beside the program */
    bool must_overlap; /* it will, so not even the first stop should try to finish */
    bool on_helper;    /* even clearing the marks would take too long for a thread of the program */
    bool clears_soft;  /* memory is short, so soft references keep nothing */
    size_t request_bytes;
};

void policy_start(void);

/* The budget is spent. False if it has been raised instead. */
bool policy_wants_collection(size_t request_bytes);

struct plan policy_plan(size_t request_bytes);
/* A major collection that ends before the caller goes on. */
struct plan policy_plan_full(const char *cause);
struct plan policy_plan_major(const char *cause);
/* For collections that come at any time, to put every kind of them to the test. */
struct plan policy_plan_torture(void);

/* For marking during a stop. It may open files, so the world must be stopped. */
size_t policy_marking_threads(void);

/* With the world still stopped. Returns whether minor collections follow. */
bool policy_after_mark(const struct plan *plan, const struct outcome *outcome);
void policy_after_sweep(void);
void policy_after_skip(void);
void policy_after_abandon(void);

/* The size at which a program that outruns a concurrent mark is slowed down. */
size_t policy_target_bytes(void);
size_t policy_live_bytes(void);
/* Of those, in pages that were never touched. Takes no lock. */
size_t policy_absent_bytes(void);

/* Whether enough garbage can build up, or probably has, to collect it while the program is idle. */
bool policy_idle_may_pay(void);
bool policy_idle_work_due(void);

/* Before anything that may leave the marks incomplete or the barrier lost. */
void policy_require_major(void);
