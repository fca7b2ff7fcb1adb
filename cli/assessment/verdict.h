/* One verdict for a tree of processes, each of which has its own. */
#pragma once

#include "cli/assessment/figures.h"
#include "cli/reports/model.h"

struct judgement {
    enum verdict verdict;
    json_t *reasons;               /* sentences */
    const struct process *busiest; /* its figures stand for the tree */
    size_t silent;                 /* processes that never reported */
};

bool report_is_assessed(const struct report *report);

/* The report must be assessed. */
struct judgement verdict_judge(const struct report *report);

/* Makes a process that never reported inconclusive, for the reason that the launcher found. */
void verdict_explain_silence(struct process *process);
