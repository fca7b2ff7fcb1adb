#include "cli/assessment/verdict.h"

#include "cli/reports/words.h"

/* Inconclusive processes, such as a wrapper's shell, may together allocate this share of a tree
 * that is safe. */
#define NEGLIGIBLE_SHARE 0.05

bool report_is_assessed(const struct report *report)
{
    FOR_EACH_ITEM(process, report->processes)
        if (process->assessment)
            return true;
    return false;
}

static double allocation_of(const struct process *process)
{
    double pools = figure(process->assessment, "evidence.pool_bytes");
    return figure(process->assessment, "evidence.allocated_bytes") +
           (pools >= LEAST_POOL_BYTES ? pools : 0);
}

static void add_reasons(json_t *reasons, const struct process *process, bool named)
{
    json_t *own = json_object_get(process->assessment, "reasons");
    for (size_t index = 0; index < json_array_size(own); index++) {
        json_t *reason = json_array_get(own, index);
        json_array_append_new(reasons, named ? json_sprintf("%s: %s", process_text(process),
                                                            json_string_value(reason))
                                             : json_incref(reason));
    }
}

struct judgement verdict_judge(const struct report *report)
{
    struct judgement tree = {.verdict = VERDICT_SAFE, .reasons = must_have(json_array())};
    double total = 0;
    FOR_EACH_ITEM(process, report->processes) {
        total += allocation_of(process);
        if (process->assessment &&
            (!tree.busiest || allocation_of(process) > allocation_of(tree.busiest)))
            tree.busiest = process;
    }
    double small_total = 0;
    size_t small_count = 0;
    FOR_EACH_ITEM(process, report->processes) {
        if (!process->assessment)
            continue;
        enum verdict own = figures_verdict(process->assessment);
        /* What a process that never reported allocated is unknown, so it is never negligible. */
        bool silent = process_event_is(process, "start");
        tree.silent += silent;
        if (own == VERDICT_INCONCLUSIVE && !silent && process != tree.busiest &&
            allocation_of(process) <= NEGLIGIBLE_SHARE * total) {
            small_total += allocation_of(process);
            small_count++;
            continue;
        }
        tree.verdict = size_max(tree.verdict, own);
        add_reasons(tree.reasons, process, report->processes.count > 1);
    }
    if (small_total > NEGLIGIBLE_SHARE * total) {
        tree.verdict = size_max(tree.verdict, VERDICT_INCONCLUSIVE);
        json_array_append_new(tree.reasons,
                              json_sprintf("%zu small processes are inconclusive, and together "
                                           "they made %s of the allocation.",
                                           small_count, share_text(small_total, total)));
    }
    return tree;
}

void verdict_explain_silence(struct process *process)
{
    if (process->assessment && !process_event_is(process, "start"))
        return;
    json_t *reason = json_sprintf("The process never reported: %s.",
                                  process->unchecked_reason ?: "its report has no assessment");
    process->assessment =
        process->assessment ?: json_pack("{si si}", "unconfirmed_bytes", 0, "retained_bytes", 0);
    json_object_update_new(
        process->assessment,
        json_pack("{ss s[o]}", "verdict", verdict_names[VERDICT_INCONCLUSIVE], "reasons", reason));
}
