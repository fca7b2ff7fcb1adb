/* What the options of leaks, assess, snapshot and report ask to be done with a report. */
#pragma once

#include "cli/reports/model.h"
#include "cli/suppressions/rules.h"
#include "preload/options/options.h"

struct view {
    const struct options *options;
    struct rules rules;
    struct report baseline;
    struct report *since; /* or NULL */
    uint64_t number;      /* for %n */
    /* If not 0, the process that was launched; the others are its descendants. */
    int64_t launched;
};

/* Reads the inputs and checks the outputs, so that a mistake shows before any work is done. */
struct view view_prepare(const struct options *settings);

struct outcome {
    bool failed;  /* --error-exitcode applies */
    bool unsaved; /* a file could not be written */
};

/* Prints and saves. */
struct outcome view_present(struct view *view, struct report *report, FILE *out);

/* For a command whose only job this was. */
int view_status(const struct view *view, struct outcome outcome);
