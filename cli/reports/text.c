#include "cli/reports/text.h"

#include "cli/reports/sites.h"

enum { UNCHECKED_LINES = 5, REACHABLE_SITES = 5 };

static const char *subject_of(const struct report *report, size_t count)
{
    if (report->processes.count == 1)
        return process_text(report->processes.items);
    return count == report->processes.count
               ? counted((int64_t)count, "process")
               : formatted("%zu of %zu processes", count, report->processes.count);
}

static bool is_sampled(const struct report *report)
{
    FOR_EACH_ITEM(process, report->processes)
        if (process->sampled)
            return true;
    return false;
}

static const char *verdict_of(struct text_style style, const struct report *report)
{
    size_t checked = report_checked_count(report);
    int64_t leaked = report_leaked(report).bytes;
    const char *subject = subject_of(report, checked ?: report->processes.count);
    if (!report->processes.count)
        return paint(style, YELLOW, "not checked: no process matches --only");
    if (!checked && is_sampled(report))
        return formatted("%s ran under the collector, with no leak check", subject);
    if (!checked)
        return paint(style, YELLOW, formatted("%s not checked", subject));
    if (leaked || report_total(report, SITE_DIRECT).blocks)
        return paint(style, RED, formatted("%s leaked %s", subject, bytes_text(leaked)));
    const char *qualifier = report_total(report, SITE_POSSIBLE).blocks                ? "definite "
                            : report->suppressed.blocks || report->in_baseline.blocks ? "new "
                            : is_sampled(report)                                      ? "sampled "
                                                                                      : "";
    if (checked < report->processes.count)
        return paint(
            style, YELLOW,
            formatted("only %s checked; those lost nothing%s", subject, *qualifier ? " more" : ""));
    return paint(style, GREEN, formatted("no %sleaks in %s", qualifier, subject));
}

static void print_total(struct text_style style, const char *name, struct amount amount)
{
    if (amount.bytes || amount.blocks)
        fprintf(style.out, "  %-12s %s\n", name, amount_text(amount));
}

static void print_unchecked(struct text_style style, const struct report *report)
{
    size_t count = 0;
    FOR_EACH_ITEM(process, report->processes) {
        bool due = !process->sampled || process_event_is(process, "snapshot");
        if (process->unchecked_reason && due && count++ < UNCHECKED_LINES)
            fprintf(style.out, "  no check ran in %s: %s\n", process_text(process),
                    printable(process->unchecked_reason));
    }
    if (count > UNCHECKED_LINES)
        fprintf(style.out, "  nor in %zu more\n", count - UNCHECKED_LINES);
}

static void print_notes(struct text_style style, const struct report *report)
{
    const struct process *first = report->processes.items;
    json_int_t signal = first ? json_integer_value(json_object_get(first->facts, "signal")) : 0;
    if (signal)
        fprintf(style.out, "  %s was ended by signal %lld (%s)\n", process_text(first), signal,
                strsignal((int)signal));
    print_unchecked(style, report);
    bool folded = false;
    FOR_EACH_ITEM(process, report->processes)
        folded |= process->recursion_folded;
    if (folded && report->sites.count)
        fputs("  there were so many stacks that later ones leave out their recursion\n", style.out);
    if (is_sampled(report))
        fputs("  amounts are estimates from sampled allocations\n", style.out);
}

void text_print_report(struct text_style style, const struct report *report)
{
    fprintf(style.out, "dustpan: %s\n", verdict_of(style, report));
    for (size_t kind = 0; kind < SITE_FIRST_ASSESSED; kind++)
        print_total(style, site_kind_names[kind], report_total(report, kind));
    print_total(style, "suppressed", report->suppressed);
    print_total(style, "in baseline", report->in_baseline);
    print_notes(style, report);

    /* What is certainly lost comes before what only may be, whatever the sizes. */
    size_t room = style.top ?: SIZE_MAX;
    size_t left_out = sites_print(
        style, report, KIND(SITE_DIRECT) | KIND(SITE_INDIRECT) | KIND(SITE_RECLAIMED), "", &room);
    left_out += sites_print(style, report, KIND(SITE_POSSIBLE), "", &room);
    room = style.top ? size_min(style.top, REACHABLE_SITES) : SIZE_MAX;
    left_out += sites_print(style, report, KIND(SITE_REACHABLE), "", &room);
    sites_print_left_out(style, left_out);
}

static double time_of(const struct report *report)
{
    return report->processes.count
               ? json_number_value(json_object_get(report->processes.items->facts, "time"))
               : 0;
}

void text_print_growth(struct text_style style, const struct report *growth,
                       const struct report *now, const struct report *before)
{
    struct amount total = {0};
    FOR_EACH_ITEM(site, growth->sites)
        amount_add(&total, site->amount);
    const char *subject = subject_of(now, now->processes.count);
    const char *verdict =
        !report_checked_count(now) && !is_sampled(now) ? verdict_of(style, now)
        : total.bytes                                  ? paint(style, RED,
                                                               formatted("%s grew by %s at %s", subject, bytes_text(total.bytes),
                                                                         counted((int64_t)growth->sites.count, "site")))
                      : paint(style, GREEN, formatted("no site grew in %s", subject));
    fprintf(style.out, "dustpan: %s\n", verdict);
    if (time_of(now) > 0 && time_of(before) > 0)
        fprintf(style.out, "  over %.1f seconds%s\n", time_of(now) - time_of(before),
                time_of(now) < time_of(before) ? ": --since names the later report" : "");
    print_notes(style, now);
    print_unchecked(style, before);
    size_t room = style.top ?: SIZE_MAX;
    sites_print_left_out(style, sites_print(style, growth, LEAK_KINDS, "+", &room));
}
