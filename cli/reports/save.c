#include "cli/reports/save.h"

#include "cli/assessment/recommend.h"
#include "cli/assessment/verdict.h"

struct saver {
    json_t **frames; /* by number, made when first needed */
    size_t *places;  /* by number: the place in `table`, plus one */
    json_t *table;
};

static json_t *save_amount(struct amount amount)
{
    return json_pack("{sI sI}", "bytes", (json_int_t)amount.bytes, "blocks",
                     (json_int_t)amount.blocks);
}

static json_t *save_frame(struct saver *saver, const struct frame *frame)
{
    json_t **saved = &saver->frames[frame->number];
    if (!*saved)
        *saved = must_have(json_pack(
            "{ss? ss? so? ss? sI ss? ss* so*}", "function", frame->function, "file", frame->file,
            "line", frame->line ? json_integer(frame->line) : NULL, "module", frame->module,
            "offset", (json_int_t)frame->offset, "build_id", frame->build_id, "symbol",
            frame->symbol, "inlined", frame->inlined ? json_true() : NULL));
    return *saved;
}

static json_t *save_stack(struct saver *saver, struct stack stack, bool spelled_out)
{
    json_t *list = json_array();
    for (size_t at = 0; at < stack.count; at++) {
        json_t *frame = save_frame(saver, stack.items[at]);
        size_t *place = &saver->places[stack.items[at]->number];
        if (!spelled_out && !*place) {
            json_array_append(saver->table, frame);
            *place = json_array_size(saver->table);
        }
        json_array_append_new(list, spelled_out ? json_incref(frame)
                                                : json_integer((json_int_t)*place - 1));
    }
    return list;
}

static json_t *save_chain(struct saver *saver, const struct chain *chain, bool spelled_out)
{
    json_t *through = json_array();
    FOR_EACH_ITEM(stack, chain->through)
        json_array_append_new(through, save_stack(saver, *stack, spelled_out));
    return json_pack("{s{ss ss? ss* sI} so}", "root", "kind", chain->root_kind, "name",
                     chain->root_name, "module", chain->root_module, "thread",
                     (json_int_t)chain->thread, "through", through);
}

static json_t *save_site(struct saver *saver, const struct site *site, bool spelled_out)
{
    return must_have(json_pack(
        "{ss sI sI ss sI so so* so* ss* so*}", "kind", site_kind_names[site->kind], "bytes",
        (json_int_t)site->amount.bytes, "blocks", (json_int_t)site->amount.blocks, "program",
        site->program, "pid", (json_int_t)site->pid, "frames",
        save_stack(saver, site->stack, spelled_out), "lost_with",
        site->lost_with.count ? save_stack(saver, site->lost_with, false) : NULL, "held_by",
        site->chain ? save_chain(saver, site->chain, spelled_out) : NULL, "evidence",
        site->evidence, "revealed_by",
        site->evidence || site->kind == SITE_FREED_TWICE
            ? save_stack(saver, site->revealed_by, spelled_out)
            : NULL));
}

static json_t *save_process(const struct process *process)
{
    json_t *object = must_have(json_copy(process->facts));
    json_object_set_new(object, "leaks",
                        json_pack("{sb sb sb ss? so}", "checked", !process->unchecked_reason,
                                  "sampled", process->sampled, "recursion_folded",
                                  process->recursion_folded, "reason", process->unchecked_reason,
                                  "reachable", save_amount(process->reachable)));
    if (process->assessment)
        json_object_set(object, "assessment", process->assessment);
    return object;
}

static void save_leaks(struct saver *saver, const struct report *report, json_t *leaks)
{
    bool checked = report_checked_count(report) > 0;
    bool known = checked || json_is_true(json_object_get(leaks, "sampled"));
    json_object_set_new(leaks, "checked", json_boolean(checked));
    if (checked)
        json_object_set_new(leaks, "reason", json_null());
    for (size_t kind = 0; kind < SITE_FIRST_ASSESSED; kind++)
        json_object_set_new(leaks, site_kind_names[kind],
                            known ? save_amount(report_total(report, kind)) : json_null());
    json_object_set_new(leaks, "suppressed", save_amount(report->suppressed));
    json_object_set_new(leaks, "in_baseline", save_amount(report->in_baseline));
    json_t *sites = json_array();
    json_t *reachable = json_array();
    FOR_EACH_ITEM(site, report->sites)
        json_array_append_new(site->kind == SITE_REACHABLE ? reachable : sites,
                              save_site(saver, site, site->kind != SITE_REACHABLE));
    json_object_set_new(leaks, "sites", sites);
    json_object_set_new(leaks, "reachable_sites", reachable);
    json_object_set_new(leaks, "frame_table", saver->table);
}

/* The top level speaks for the tree, with the figures of the process that allocated most. */
static void save_assessment(struct saver *saver, const struct report *report, json_t *part)
{
    struct judgement judgement = verdict_judge(report);
    const struct process *busiest = judgement.busiest;
    json_t *assessment = must_have(json_copy(busiest->assessment));
    json_object_update_new(
        assessment,
        json_pack("{ss sO s{sI ss} so sO*}", "verdict", verdict_names[judgement.verdict], "reasons",
                  judgement.reasons, "figures_of", "pid", (json_int_t)busiest->pid, "program",
                  busiest->program, "recommendation", recommend(report, &judgement), "comparison",
                  report->launch.comparison));
    for (size_t kind = SITE_FIRST_ASSESSED; kind < SITE_KIND_COUNT; kind++)
        json_object_set_new(assessment, site_kind_names[kind], json_array());
    FOR_EACH_ITEM(site, report->findings)
        json_array_append_new(json_object_get(assessment, site_kind_names[site->kind]),
                              save_site(saver, site, true));
    json_object_set_new(part, "assessment", assessment);
    json_object_set(part, "gc", json_object_get(busiest->facts, "gc"));
    json_object_set(part, "timeline", json_object_get(busiest->facts, "timeline"));
}

static json_t *save_part(const struct report *report, const struct report *growth)
{
    struct saver saver = {NEW(json_t *, frame_count()), NEW(size_t, frame_count()), json_array()};
    json_t *part = json_pack("{si sb}", "schema", REPORT_SCHEMA, "symbolized", true);
    const struct process nobody = {.unchecked_reason = "no process was selected",
                                   .facts = json_pack("{ss}", "mode", "leaks")};
    json_object_update_new(
        part, save_process(report->processes.count ? report->processes.items : &nobody));
    save_leaks(&saver, report, json_object_get(part, "leaks"));
    if (report_is_assessed(report))
        save_assessment(&saver, report, part);
    if (report->processes.count != 1) {
        json_t *processes = json_array();
        FOR_EACH_ITEM(process, report->processes)
            json_array_append_new(processes, save_process(process));
        json_object_set_new(part, "processes", processes);
    }
    if (growth) {
        json_t *sites = json_array();
        FOR_EACH_ITEM(site, growth->sites)
            json_array_append_new(sites, save_site(&saver, site, true));
        json_object_set_new(part, "growth", sites);
    }
    free(saver.frames);
    free(saver.places);
    return must_have(part);
}

json_t *report_document(const struct report *report, const struct report *descendants,
                        const struct report *growth)
{
    json_t *document = save_part(report, growth);
    if (descendants)
        json_object_set_new(document, "descendants", save_part(descendants, NULL));
    return document;
}

void document_save(FILE *file, json_t *document)
{
    enum { TIME_DIGITS = 13 };
    json_dumpf(document, file, JSON_REAL_PRECISION(TIME_DIGITS));
    fputc('\n', file);
}
