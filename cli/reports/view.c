#include "cli/reports/view.h"

#include "cli/assessment/text.h"
#include "cli/assessment/verdict.h"
#include "cli/output.h"
#include "cli/reports/compare.h"
#include "cli/reports/folded.h"
#include "cli/reports/html.h"
#include "cli/reports/load.h"
#include "cli/reports/save.h"
#include "cli/reports/text.h"
#include "cli/suppressions/generate.h"
#include "cli/suppressions/match.h"
#include "preload/options/output_path.h"

#include <sys/stat.h>
#include <unistd.h>

static void refuse_to_overwrite(const char *output, const struct option_list *inputs)
{
    struct stat written;
    struct stat read;
    for (size_t index = 0; output && index < inputs->count; index++)
        if (stat(output, &written) == 0 && stat(inputs->items[index], &read) == 0 &&
            S_ISREG(read.st_mode) && written.st_dev == read.st_dev && written.st_ino == read.st_ino)
            fail("%s would be overwritten and its suppressions lost; name another file", output);
}

struct view view_prepare(const struct options *settings)
{
    struct view view = {.options = settings, .number = 1};
    for (size_t index = 0; index < settings->suppressions.count; index++)
        rules_load(&view.rules, settings->suppressions.items[index]);
    if (settings->baseline)
        report_load(&view.baseline, settings->baseline);
    if (settings->since)
        report_load(view.since = NEW(struct report, 1), settings->since);
    refuse_to_overwrite(settings->gen_suppressions, &settings->suppressions);
    output_check("json", settings->json);
    output_check("html", settings->html);
    output_check("folded", settings->folded);
    output_check("gen-suppressions", settings->gen_suppressions);
    return view;
}

static bool wants_color(const struct options *settings, FILE *out)
{
    const char *no_color = getenv("NO_COLOR");
    if (settings->color != COLOR_AUTO)
        return settings->color == COLOR_ALWAYS;
    return isatty(fileno(out)) && !(no_color && *no_color) &&
           compare_strings(getenv("TERM"), "dumb") != 0;
}

static FILE *open_for(const struct view *view, const char *pattern, const struct report *report)
{
    int64_t pid = report->processes.count ? report->processes.items->pid : 0;
    return output_open(pattern, (uint64_t)pid, view->number);
}

/* --json and --html take the same document. */
struct document_output {
    const char *pattern;
    void (*write_to)(FILE *, json_t *);
};

static bool save_document(const struct view *view, struct document_output output,
                          struct report report, struct report *descendants,
                          const struct report *growth)
{
    FILE *file = open_for(view, output.pattern, &report);
    if (!file)
        return false;
    report_merge_sites(&report);
    if (descendants)
        report_merge_sites(descendants);
    json_t *document = report_document(&report, descendants, growth);
    output.write_to(file, document);
    json_decref(document);
    return output_close(file, output.pattern);
}

/* Otherwise the file is about all the processes at once. */
static bool goes_by_process(const struct view *view, const char *pattern,
                            const struct report *report)
{
    return view->launched && (output_path_has(pattern, 'p') ||
                              !(view->options->only.count || report_is_assessed(report)));
}

/* Needs sites that are not yet merged across processes. */
static bool save_by_process(const struct view *view, struct document_output output,
                            const struct report *report)
{
    bool saved = true;
    bool separate = output_path_has(output.pattern, 'p');
    FOR_EACH_ITEM(process, report->processes) {
        if (!separate && process->pid != view->launched)
            continue;
        struct report own = report_select(report, process->pid, false);
        struct report others =
            separate ? (struct report){0} : report_select(report, process->pid, true);
        if (process->pid == view->launched) {
            own.suppressed = report->suppressed;
            own.in_baseline = report->in_baseline;
            own.launch = report->launch;
        }
        saved &= save_document(view, output, own, others.processes.count ? &others : NULL, NULL);
    }
    return saved;
}

static bool save_with(const struct view *view, const char *pattern, const struct report *report,
                      void (*write_to)(FILE *, const struct report *))
{
    FILE *file = pattern ? open_for(view, pattern, report) : NULL;
    if (!file)
        return !pattern;
    write_to(file, report);
    return output_close(file, pattern);
}

static void narrow(struct view *view, struct report *report)
{
    const struct option_list *only = &view->options->only;
    if (only->count)
        report_keep_programs(report, only->items, only->count);
    rules_apply(&view->rules, report);
    if (view->options->baseline)
        report_subtract_baseline(report, &view->baseline);
}

/* Standard error would take a system call for each piece, and mix them with other output. */
static void print(const struct view *view, const struct report *report, const struct report *growth,
                  FILE *out)
{
    char *text = NULL;
    size_t length = 0;
    struct text_style style = {must_have(open_memstream(&text, &length)),
                               wants_color(view->options, out), view->options->top};
    if (growth)
        text_print_growth(style, growth, report, view->since);
    else if (report_is_assessed(report))
        assessment_print(style, report);
    else
        text_print_report(style, report);
    if (report_checked_count(report) || report->sites.count)
        rules_print_unused(style.out, &view->rules);
    fclose(style.out);
    fwrite(text, 1, length, out);
    fflush(out);
    free(text);
}

static bool fails(const struct options *settings, const struct report *report,
                  const struct report *growth)
{
    if (growth || !report_is_assessed(report))
        return (uint64_t)report_leaked(growth ?: report).bytes > settings->threshold;
    enum verdict mildest =
        settings->fail_on == FAIL_ON_UNSAFE ? VERDICT_UNSAFE : VERDICT_INCONCLUSIVE;
    return verdict_judge(report).verdict >= mildest;
}

struct outcome view_present(struct view *view, struct report *report, FILE *out)
{
    const struct options *settings = view->options;
    if (view->since)
        narrow(view, view->since);
    narrow(view, report);
    const struct document_output outputs[] = {{settings->json, document_save},
                                              {settings->html, html_save}};
    const struct document_output *end = outputs + COUNT_OF(outputs);
    bool saved = true;
    for (const struct document_output *output = outputs; output < end; output++)
        if (output->pattern && goes_by_process(view, output->pattern, report))
            saved &= save_by_process(view, *output, report);
    report_merge_sites(report);
    struct report grown = view->since ? report_growth(report, view->since) : (struct report){0};
    const struct report *growth = view->since ? &grown : NULL;
    for (const struct document_output *output = outputs; output < end; output++)
        if (output->pattern && !goes_by_process(view, output->pattern, report))
            saved &= save_document(view, *output, *report, NULL, growth);
    saved &= save_with(view, settings->folded, growth ?: report, folded_print);
    saved &= save_with(view, settings->gen_suppressions, report, rules_generate);

    /* Text would spoil a file that goes to the same stream. */
    print(view, report, growth, output_any(settings, output_is_stdout) ? stderr : out);
    return (struct outcome){.failed = settings->error_exitcode && fails(settings, report, growth),
                            .unsaved = !saved};
}

int view_status(const struct view *view, struct outcome outcome)
{
    if (outcome.unsaved)
        return STATUS_FAILED;
    return outcome.failed ? (int)view->options->error_exitcode : EXIT_SUCCESS;
}
