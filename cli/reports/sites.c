#include "cli/reports/sites.h"

#include "cli/reports/frames.h"

#include <unistd.h>

enum { INNER_LINES = 14, OUTER_LINES = 4, NAME_WIDTH = 120 };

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

const char *head_text(struct stack stack)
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

static const char *kind_text(enum site_kind kind)
{
    char *name = must_have(strdup(site_kind_names[kind]));
    for (char *at = name; (at = strchr(at, '_'));)
        *at = ' ';
    return name;
}

static void print_site(struct text_style style, const struct site *site, const char *sign,
                       bool with_program)
{
    const char *color = site->kind <= SITE_INDIRECT || site->kind == SITE_HIDDEN ? RED : YELLOW;
    fprintf(style.out, "\n%s, %s, from %s%s%s\n",
            paint(style, color, formatted("%s%s", sign, amount_text(site->amount))),
            kind_text(site->kind), paint(style, BOLD, head_text(site->stack)),
            with_program ? " in " : "", with_program ? printable(site->program) : "");
    print_stack(style, site->stack);
    if (site->lost_with.count)
        fprintf(style.out, "  lost with blocks from %s\n", head_text(site->lost_with));
    if (site->chain)
        print_chain(style, site->chain);
    if (site->evidence)
        fprintf(style.out, "  judged dead, and then %s%s\n", printable(site->evidence),
                site->revealed_by.count ? " by" : "");
    else if (site->revealed_by.count)
        fputs("  freed again by\n", style.out);
    print_stack(style, site->revealed_by);
}

size_t sites_print(struct text_style style, const struct report *report, unsigned kinds,
                   const char *sign, size_t *room)
{
    site_list sites = kinds & LEAK_KINDS ? report->sites : report->findings;
    size_t left_out = 0;
    FOR_EACH_ITEM(site, sites) {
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

void sites_print_left_out(struct text_style style, size_t count)
{
    if (count)
        fprintf(style.out, "\n... and %s; --top=0 shows all\n",
                counted((int64_t)count, "more site"));
}
