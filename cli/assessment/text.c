#include "cli/assessment/text.h"

#include "cli/assessment/recommend.h"
#include "cli/reports/sites.h"

#include <stdarg.h>

enum { LABEL_WIDTH = 18, SITES_OF_A_KIND = 3, SURVIVAL_POINTS = 4 };

static void print_heading(struct text_style style, const char *heading)
{
    fprintf(style.out, "\n%s\n", paint(style, BOLD, heading));
}

static __attribute__((format(printf, 3, 4))) void
print_row(struct text_style style, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(style.out, "  %-*s ", LABEL_WIDTH, label);
    vfprintf(style.out, format, arguments);
    fputc('\n', style.out);
    va_end(arguments);
}

static void print_sentences(struct text_style style, json_t *list, size_t limit)
{
    size_t count = json_array_size(list);
    for (size_t index = 0; index < size_min(count, limit); index++)
        fprintf(style.out, "  - %s\n", printable(json_string_value(json_array_get(list, index))));
    if (count > limit)
        fprintf(style.out, "  ... and %zu more; --top=0 shows all\n", count - limit);
}

static const char *size_at(json_t *figures, const char *path)
{
    return size_text(figure(figures, path));
}

static void print_verdict(struct text_style style, const struct report *report,
                          const struct judgement *judgement)
{
    static const char *const colors[] = {GREEN, YELLOW, RED};
    static const char *const meanings[] = {"no hidden pointer was found in",
                                           "this run does not settle whether a collector suits",
                                           "a collector would free blocks still in use by"};
    const struct process *first = report->processes.items;
    bool running = process_event_is(first, "snapshot") || process_event_is(first, "stats");
    size_t others = report->processes.count - 1;
    fprintf(style.out, "dustpan: %s%s: %s %s%s\n",
            paint(style, colors[judgement->verdict], verdict_names[judgement->verdict]),
            running ? " so far" : "", meanings[judgement->verdict], process_text(first),
            others ? formatted(", with %s", counted((int64_t)others, "other process")) : "");
    size_t room = style.top ?: SIZE_MAX;
    sites_print_left_out(style, sites_print(style, report, KIND(SITE_HIDDEN), "", &room));
    if (json_array_size(judgement->reasons) && report_total(report, SITE_HIDDEN).blocks)
        print_heading(style, "Blind spots");
    print_sentences(style, judgement->reasons, style.top ?: SIZE_MAX);
}

static void print_evidence(struct text_style style, const struct report *report,
                           const struct process *process)
{
    json_t *figures = process->assessment;
    json_t *evidence = json_object_get(figures, "evidence");
    print_heading(style,
                  report->processes.count > 1
                      ? formatted("Evidence, from %s, which allocated most", process_text(process))
                      : "Evidence");
    print_row(style, "allocated", "%s in %s, %s of it freed", size_at(evidence, "allocated_bytes"),
              counted((int64_t)figure(evidence, "allocated_blocks"), "block"),
              share_text(figure(evidence, "freed_bytes"), figure(evidence, "allocated_bytes")));
    print_row(style, "checked", "%s in %s: judged alive and later freed, over %s",
              size_at(evidence, "checked_bytes"),
              counted((int64_t)figure(evidence, "checked_blocks"), "block"),
              counted((int64_t)figure(evidence, "collections"), "collection"));
    print_row(style, "unconfirmed", "%s: judged dead and never freed",
              size_at(figures, "unconfirmed_bytes"));
    if (figure(evidence, "pool_bytes") >= LEAST_POOL_BYTES)
        print_row(style, "in its own pools", "%s", size_at(evidence, "pool_bytes"));
}

static void print_percentiles(struct text_style style, const char *label, json_t *times)
{
    if (figure(times, "max") > 0)
        print_row(style, label, "p50 %.2f, p90 %.2f, p99 %.2f, max %.2f ms", figure(times, "p50"),
                  figure(times, "p90"), figure(times, "p99"), figure(times, "max"));
}

static void print_cost(struct text_style style, json_t *cost)
{
    print_heading(style, "Cost, measured in this run");
    print_row(style, "time", "%.2f s", figure(cost, "run_ms") / 1000);
    print_row(style, "unfreed at peak", "%s", size_at(cost, "explicit_peak_bytes"));
    print_percentiles(style, "pauses", json_object_get(cost, "pause_ms"));
    print_percentiles(style, "free to reclaim", json_object_get(cost, "promptness_ms"));
    json_t *projected = json_object_get(cost, "projected");
    print_heading(style, "Cost, projected for --free=ignore");
    print_row(style, "time", "%.2f s, %.1f%% of it collecting", figure(projected, "run_ms") / 1000,
              figure(projected, "gc_time_percent"));
    print_row(style, "each second", "%s allocated, %.1f collections",
              size_at(projected, "allocated_bytes_per_second"),
              figure(projected, "collections_per_second"));
    print_row(style, "peak", "%s resident, %s of heap", size_at(projected, "peak_memory_bytes"),
              size_at(projected, "peak_heap_bytes"));
}

static void print_rerun(struct text_style style, const char *label, json_t *run)
{
    int signal = (int)size_min((size_t)figure(run, "signal"), INT32_MAX);
    const char *ending = formatted("status %.0f", figure(run, "status"));
    if (json_is_true(json_object_get(run, "timed_out")))
        ending = paint(style, RED, "hung, and was killed");
    else if (signal)
        ending = paint(style, RED, formatted("ended by signal %d (%s)", signal, strsignal(signal)));
    const char *collecting =
        json_is_number(json_object_get(run, "gc_time_percent"))
            ? formatted("; %.1f%% collecting, %s of heap", figure(run, "gc_time_percent"),
                        size_at(run, "peak_heap_bytes"))
            : "";
    print_row(style, label, "%.2f s, %s resident, %s%s", figure(run, "seconds"),
              size_at(run, "peak_memory_bytes"), ending, collecting);
}

static void print_comparison(struct text_style style, json_t *comparison)
{
    bool same_output = json_is_true(json_object_get(comparison, "output_matched"));
    bool same_status = !json_is_false(json_object_get(comparison, "status_matched")) &&
                       figure(comparison, "glibc.status") == figure(comparison, "ignore.status");
    print_heading(style, "Cost, measured in reruns");
    print_rerun(style, "glibc", json_object_get(comparison, "glibc"));
    print_rerun(style, "--free=ignore", json_object_get(comparison, "ignore"));
    print_row(style, "output", "%s%s", same_output ? "matched" : paint(style, RED, "differed"),
              !same_output && same_status ? ", as it also does if it holds times, pids or addresses"
                                          : "");
    print_row(style, "status", "%s", same_status ? "matched" : paint(style, RED, "differed"));
}

static void print_survival(struct text_style style, json_t *figures)
{
    static const char *const conclusions[] = {
        [YOUTH_UNKNOWN] = "the run was too short to test the generational hypothesis",
        [YOUTH_DIES] = "the generational hypothesis holds: most bytes die young",
        [YOUTH_SURVIVES] = "the generational hypothesis does not hold: many bytes outlive 4 MiB",
    };
    json_t *survival = json_object_get(figures, "survival");
    const char *points = "";
    size_t count = json_array_size(survival);
    size_t shown = size_min(count, SURVIVAL_POINTS);
    for (size_t step = 0; step < shown; step++) {
        size_t index = step * (count - 1) / size_max(shown - 1, 1);
        json_t *point = json_array_get(survival, index);
        points = formatted("%s%s%s after %s", points, index ? ", " : "",
                           share_text(figure(point, "share"), 1), size_at(point, "age_bytes"));
    }
    if (!*points)
        return;
    print_row(style, "survival", "%s", points);
    print_row(style, "", "%s", conclusions[figures_youth(figures)]);
}

static void print_mobility(struct text_style style, json_t *mobility)
{
    double survivors = figure(mobility, "survivor_bytes");
    if (survivors <= 0)
        return;
    print_row(style, "movable", "%s of survivors",
              share_text(figure(mobility, "movable_bytes"), survivors));
    const char *reason = NULL;
    json_t *bytes = NULL;
    json_object_foreach(json_object_get(mobility, "pinned_bytes"), reason, bytes)
        if (json_number_value(bytes) > 0)
            print_row(style, "", "%s pinned: %s", share_text(json_number_value(bytes), survivors),
                      printable(reason));
}

static void print_cured(struct text_style style, const char *label, struct amount amount)
{
    if (amount.blocks || amount.bytes)
        print_row(style, label, "%s, which a collector would cure", amount_text(amount));
}

static void print_help(struct text_style style, const struct report *report, json_t *figures)
{
    print_heading(style, "What would help");
    print_row(style, "retained", "%s of freed memory, at worst, kept by stale pointers",
              size_at(figures, "retained_bytes"));
    print_survival(style, figures);
    print_mobility(style, json_object_get(figures, "mobility"));
    double garbage = figure(figures, "cycles.garbage_bytes");
    if (garbage > 0)
        print_row(style, "in cycles", "%s of garbage, which reference counting would miss",
                  share_text(figure(figures, "cycles.cyclic_bytes"), garbage));
    print_cured(style, "leaked", report_leaked(report));
    print_cured(style, "written after free", report_total(report, SITE_WRITTEN_AFTER_FREE));
    print_cured(style, "freed twice", report_total(report, SITE_FREED_TWICE));
}

static void print_helpful_sites(struct text_style style, const struct report *report)
{
    static const unsigned groups[] = {KIND(SITE_WRITTEN_AFTER_FREE), KIND(SITE_FREED_TWICE),
                                      KIND(SITE_DIRECT) | KIND(SITE_INDIRECT), KIND(SITE_RETAINED),
                                      KIND(SITE_REACHABLE)};
    size_t left_out = 0;
    for (size_t index = 0; index < COUNT_OF(groups); index++) {
        size_t room = style.top ? size_min(style.top, SITES_OF_A_KIND) : SIZE_MAX;
        left_out += sites_print(style, report, groups[index], "", &room);
    }
    sites_print_left_out(style, left_out);
}

void assessment_print(struct text_style style, const struct report *report)
{
    struct judgement judgement = verdict_judge(report);
    json_t *figures = judgement.busiest->assessment;
    print_verdict(style, report, &judgement);
    if (!process_event_is(judgement.busiest, "start"))
        print_evidence(style, report, judgement.busiest);
    bool collected = figure(figures, "evidence.collections") > 0;
    if (collected)
        print_cost(style, json_object_get(figures, "cost"));
    if (report->launch.comparison)
        print_comparison(style, report->launch.comparison);
    if (collected)
        print_help(style, report, figures);
    if (judgement.busiest->unchecked_reason && !process_event_is(judgement.busiest, "start"))
        fprintf(style.out, "  no leak check ran: %s\n",
                printable(judgement.busiest->unchecked_reason));
    print_helpful_sites(style, report);

    json_t *recommendation = recommend(report, &judgement);
    print_heading(style, "Recommended");
    print_sentences(style, json_object_get(recommendation, "reasons"), SIZE_MAX);
    const char *command = json_string_value(json_object_get(recommendation, "command"));
    fprintf(style.out, "  %s\n", paint(style, CYAN, printable(command ?: "")));
}
