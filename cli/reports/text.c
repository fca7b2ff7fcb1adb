#include "cli/reports/text.h"

#include "cli/reports/frames.h"

#include <unistd.h>

enum {
    INNER_LINES = 14,
    OUTER_LINES = 4,
    UNCHECKED_LINES = 5,
    REACHABLE_SITES = 5,
    NAME_WIDTH = 120
};

#define BOLD "1"
#define FAINT "2"
#define RED "1;31"
#define GREEN "1;32"
#define YELLOW "1;33"
#define CYAN "36"

static const char *paint(struct text_style style, const char *color, const char *text)
{
    return style.color ? formatted("\033[%sm%s\033[0m", color, text) : text;
}

static const char *counted(int64_t count, const char *noun)
{
    return formatted("%ld %s%s", count, noun,
                     count == 1                      ? ""
                     : noun[strlen(noun) - 1] == 's' ? "es"
                                                     : "s");
}

static const char *bytes_text(int64_t bytes)
{
    if (bytes < (int64_t)MIB)
        return counted(bytes, "byte");
    bool huge = bytes >= (int64_t)GIB;
    return formatted("%ld bytes (%.1f %s)", bytes, (double)bytes / (double)(huge ? GIB : MIB),
                     huge ? "GiB" : "MiB");
}

static const char *amount_text(struct amount amount)
{
    return formatted("%s in %s", bytes_text(amount.bytes), counted(amount.blocks, "block"));
}

static const char *process_text(const struct process *process)
{
    return printable(formatted("%s (pid %ld)", process->program, process->pid));
}

static const char *name_text(const struct frame *frame)
{
    const char *label = frame_label(frame);
    return strlen(label) > NAME_WIDTH ? printable(formatted("%.*s...", NAME_WIDTH, label)) : label;
}

static const char *from_here(const char *file)
{
    static const char *here;
    if (!here)
        here = formatted("%s/", get_current_dir_name() ?: "");
    return strlen(here) > 1 ? text_after(file, here) ?: file : file;
}

static const char *place_text(const struct frame *frame)
{
    if (frame->file)
        return printable(formatted("%s:%u", from_here(frame->file), frame->line));
    if (frame->function)
        return frame_address(frame);
    return frame->build_id ? printable(formatted("build id %s", frame->build_id)) : "";
}

static const char *head_text(struct stack stack)
{
    const struct frame *head = stack_head(stack);
    if (!head)
        return "an unknown place";
    return head->file ? formatted("%s (%s:%u)", name_text(head), printable(basename(head->file)),
                                  head->line)
                      : name_text(head);
}

static void print_stack(struct text_style style, struct stack stack)
{
    LIST(const char *) lines = {0};
    stack = stack_without_startup(stack);
    for (size_t at = 0, repeats; at < stack.count; at += repeats) {
        const struct frame *frame = stack.items[at];
        for (repeats = 1; at + repeats < stack.count && stack.items[at + repeats] == frame;)
            repeats++;
        /* One mention of a module's build id is enough to find its symbols. */
        const struct frame *callee = at ? stack.items[at - 1] : NULL;
        bool said = !frame->function && callee && !callee->function &&
                    compare_strings(callee->module, frame->module) == 0;
        const char *place = formatted("%s%s%s%s", said ? "" : "  ", said ? "" : place_text(frame),
                                      frame->inlined ? " (inlined)" : "",
                                      repeats > 1 ? formatted(" (%zu times)", repeats) : "");
        LIST_ADD(lines, formatted("%s%s", name_text(frame), paint(style, FAINT, place)));
    }
    size_t hidden = style.top ? size_minus(lines.count, INNER_LINES + OUTER_LINES) : 0;
    for (size_t at = 0; at < lines.count; at++) {
        if (at == INNER_LINES && hidden > 1) {
            fprintf(style.out, "    ... %zu more\n", hidden);
            at += hidden;
        }
        fprintf(style.out, "    %s\n", lines.items[at]);
    }
}

static const char *root_text(const struct chain *chain)
{
    const char *kind = chain->root_kind;
    if (strcmp(kind, "global") == 0)
        return formatted("global %s%s%s", chain->root_name ?: "data",
                         chain->root_module ? " in " : "",
                         chain->root_module ? basename(chain->root_module) : "");
    if (strcmp(kind, "stack") == 0 || strcmp(kind, "register") == 0)
        return formatted("%s %s of thread %ld", *kind == 's' ? "the" : "a", kind, chain->thread);
    return chain->root_name ? formatted("a %s of %s", kind, chain->root_name)
                            : formatted("the %s", kind);
}

static void print_chain(struct text_style style, const struct chain *chain)
{
    fprintf(style.out, "  held by %s\n", paint(style, CYAN, printable(root_text(chain))));
    FOR_EACH_ITEM(stack, chain->through)
        fprintf(style.out, "    -> a block from %s\n", head_text(*stack));
}

static void print_site(struct text_style style, const struct site *site, const char *sign,
                       bool with_program)
{
    const char *color = site->kind <= SITE_INDIRECT ? RED : YELLOW;
    fprintf(style.out, "\n%s, %s, from %s%s%s\n",
            paint(style, color, formatted("%s%s", sign, amount_text(site->amount))),
            site_kind_names[site->kind], paint(style, BOLD, head_text(site->stack)),
            with_program ? " in " : "", with_program ? printable(site->program) : "");
    print_stack(style, site->stack);
    if (site->lost_with.count)
        fprintf(style.out, "  lost with blocks from %s\n", head_text(site->lost_with));
    if (site->chain)
        print_chain(style, site->chain);
}

#define KIND(kind) (1U << (kind))

/* Returns how many of the kinds' sites did not fit in *room. */
static size_t print_sites(struct text_style style, const struct report *report, unsigned kinds,
                          const char *sign, size_t *room)
{
    size_t left_out = 0;
    FOR_EACH_ITEM(site, report->sites) {
        if (!(kinds & KIND(site->kind)))
            continue;
        if (*room == 0) {
            left_out++;
            continue;
        }
        --*room;
        print_site(style, site, sign, report->processes.count > 1);
    }
    return left_out;
}

static void print_left_out(struct text_style style, size_t count)
{
    if (count)
        fprintf(style.out, "\n... and %s; --top=0 shows all\n",
                counted((int64_t)count, "more site"));
}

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
    int64_t leaked = report_leaked_bytes(report);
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
        bool due = !process->sampled ||
                   compare_strings(json_string_value(json_object_get(process->facts, "event")),
                                   "snapshot") == 0;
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
    for (size_t kind = 0; kind < SITE_KIND_COUNT; kind++)
        print_total(style, site_kind_names[kind], report_total(report, kind));
    print_total(style, "suppressed", report->suppressed);
    print_total(style, "in baseline", report->in_baseline);
    print_notes(style, report);

    /* What is certainly lost comes before what only may be, whatever the sizes. */
    size_t room = style.top ?: SIZE_MAX;
    size_t left_out = print_sites(
        style, report, KIND(SITE_DIRECT) | KIND(SITE_INDIRECT) | KIND(SITE_RECLAIMED), "", &room);
    left_out += print_sites(style, report, KIND(SITE_POSSIBLE), "", &room);
    room = style.top ? size_min(style.top, REACHABLE_SITES) : SIZE_MAX;
    left_out += print_sites(style, report, KIND(SITE_REACHABLE), "", &room);
    print_left_out(style, left_out);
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
    print_left_out(style, print_sites(style, growth, ~0U, "+", &room));
}
