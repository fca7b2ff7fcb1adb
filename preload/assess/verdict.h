/* What an assessment comes to. */
#pragma once

#include "preload/report/protocol.h"
#include "scan/assess/study.h"

enum { MOST_REASONS = 4 };

struct assessment {
    enum verdict verdict;
    /* Each lack of evidence and blind spot. */
    char reasons[MOST_REASONS][320];
    size_t reason_count;
    struct account account;
    uint64_t collections; /* with the probes */
    size_t pool_bytes;
    uint64_t run_time;
    uint64_t projected_run_time;
};

const char *evidence_name(enum evidence evidence);

/* As things stand. It is valid until the next call. Runs within world_enter(). */
const struct assessment *assessment_make(void);

/* Whether `error-exitcode` applies. */
bool assessment_fails(const struct assessment *assessment);
