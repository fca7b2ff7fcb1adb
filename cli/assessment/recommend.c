#include "cli/assessment/recommend.h"

#include "cli/assessment/shell.h"
#include "cli/reports/sites.h"

/* Twice the default goal. Below it, more memory buys little. */
#define COSTLY_GC_PERCENT 10
/* With less alive, the library does not track writes in any case. */
#define TRACKED_BYTES (8 * MIB)

struct advice {
    const struct report *report;
    json_t *figures;
    const char *command; /* the name and flags */
    json_t *reasons;
};

#define BECAUSE(advice, ...) json_array_append_new((advice)->reasons, json_sprintf(__VA_ARGS__))

static const struct site *largest(const struct report *report, enum site_kind kind)
{
    FOR_EACH_ITEM(site, report->findings)
        if (site->kind == kind)
            return site;
    return NULL;
}

static void advise_unsafe(struct advice *advice)
{
    const struct site *worst = largest(advice->report, SITE_HIDDEN);
    advice->command = "leaks";
    BECAUSE(advice, "No collection is safe, even with free honoured: the program uses blocks to "
                    "which no visible pointer leads.");
    BECAUSE(advice,
            "Keep a plain pointer to each hidden block, or keep it through dustpan.h%s%s. Then "
            "assess again.",
            worst ? ", starting with those from " : "", worst ? head_text(worst->stack) : "");
    BECAUSE(advice, "Until then, dustpan leaks finds the leaks and reclaims nothing.");
}

static void advise_inconclusive(struct advice *advice, const struct judgement *judgement)
{
    json_t *figures = advice->figures;
    json_t *facts = judgement->busiest->facts;
    advice->command = formatted("assess%s", advice->report->launch.policy ?: "");
    if (judgement->silent)
        BECAUSE(advice, "Let every process end before the launched one does, by exit or by a "
                        "signal other than SIGKILL.");
    if (json_is_string(figure_at(facts, "gc.skip_reason")))
        BECAUSE(advice, "Remove what made collections be skipped; dustpan doctor says what this "
                        "sandbox allows.");
    if (figure(figures, "evidence.pool_bytes") >= LEAST_POOL_BYTES)
        BECAUSE(advice,
                "If the program can be told to use malloc in place of its own pools, do so.");
    if (!json_array_size(advice->reasons))
        BECAUSE(advice, "Evidence comes from blocks that outlive a collection and are then freed. "
                        "Give the program more work of its usual kind, and let it clean up.");
}

static bool was_given(const struct advice *advice, const char *flag)
{
    return strstr(advice->command, flag);
}

/* Measured figures come before projected ones. */
static double ignoring(const struct advice *advice, const char *key)
{
    json_t *measured =
        json_object_get(json_object_get(advice->report->launch.comparison, "ignore"), key);
    return json_is_number(measured) ? json_number_value(measured)
                                    : figure(figure_at(advice->figures, "cost.projected"), key);
}

static void tune_ignoring(struct advice *advice)
{
    double percent = ignoring(advice, "gc_time_percent");
    if (percent <= COSTLY_GC_PERCENT)
        return;
    if (!was_given(advice, "--min-heap=")) {
        size_t mebibytes = (size_t)(2 * ignoring(advice, "peak_heap_bytes") / MIB) + 1;
        advice->command = formatted("%s --min-heap=%zum", advice->command, mebibytes);
        BECAUSE(advice,
                "Collection would take about %.0f%% of the time; a heap of twice the peak makes it "
                "rarer.",
                percent);
    }
    if (!was_given(advice, "--tracking=") && figures_youth(advice->figures) == YOUTH_SURVIVES &&
        figure(advice->figures, "cost.explicit_peak_bytes") >= TRACKED_BYTES) {
        advice->command = formatted("%s --tracking=off", advice->command);
        BECAUSE(advice, "Too many young blocks survive for minor collections to pay.");
    }
}

static bool is_any_sheltered(const struct report *report)
{
    FOR_EACH_ITEM(process, report->processes)
        if (figure(process->assessment, "evidence.sheltered_blocks") > 0)
            return true;
    return false;
}

static void advise_safe(struct advice *advice)
{
    const struct report *report = advice->report;
    json_t *comparison = report->launch.comparison;
    bool misuses_free =
        largest(report, SITE_WRITTEN_AFTER_FREE) || largest(report, SITE_FREED_TWICE);
    /* A difference is the cure, not a failure, where only the run on glibc went wrong. */
    bool broke = figure(comparison, "ignore.status") != figure(comparison, "glibc.status") &&
                 figure(comparison, "ignore.status") > 0;
    bool sheltered = is_any_sheltered(report);
    bool ignores = (misuses_free && !broke) || sheltered;
    advice->command =
        formatted("run%s%s", ignores ? " --free=ignore" : "", report->launch.policy ?: "");
    if (sheltered) {
        BECAUSE(advice, "Some blocks that the program still needed were reached only through freed "
                        "ones. With free honoured, a collector would take them.");
        tune_ignoring(advice);
    } else if (ignores) {
        BECAUSE(advice, "The program uses blocks that it has freed. With free ignored, they stay "
                        "valid while it can reach them.");
        tune_ignoring(advice);
    } else if (broke) {
        BECAUSE(advice, "The rerun with free ignored failed, so leave free honoured, and find the "
                        "cause before you rely on the verdict.");
    } else {
        BECAUSE(advice, "No misuse of free was seen, so leave it honoured: memory is reused at "
                        "once, and a steady heap is not collected.");
    }
    int64_t leaked = report_leaked(report).bytes;
    if (leaked)
        BECAUSE(advice, "The collector reclaims leaks, which came to %s in this run.",
                size_text((double)leaked));
    BECAUSE(advice, "The verdict covers only the code that this run exercised.");
}

static const char *recorded_command(const struct process *process)
{
    json_t *command = json_object_get(process->facts, "command");
    char **words = NEW(char *, json_array_size(command) + 1);
    for (size_t index = 0; index < json_array_size(command); index++)
        words[index] = (char *)json_string_value(json_array_get(command, index));
    return *words ? shell_join(words) : shell_quote(process->program);
}

json_t *recommend(const struct report *report, const struct judgement *judgement)
{
    if (report->launch.recommendation)
        return json_incref(report->launch.recommendation);
    struct advice advice = {report, judgement->busiest->assessment, NULL, must_have(json_array())};
    if (judgement->verdict == VERDICT_UNSAFE)
        advise_unsafe(&advice);
    else if (judgement->verdict == VERDICT_INCONCLUSIVE)
        advise_inconclusive(&advice, judgement);
    else
        advise_safe(&advice);
    const char *program = report->launch.command ?: recorded_command(judgement->busiest);
    const char *command = formatted("dustpan %s -- %s", advice.command, program);
    return must_have(json_pack("{ss so}", "command", command, "reasons", advice.reasons));
}
