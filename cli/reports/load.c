#include "cli/reports/load.h"

#include "cli/assessment/figures.h"
#include "cli/symbols/symbols.h"

#define REPORT_LIMIT_BYTES GIB

struct loader {
    struct report *report;
    bool symbolized;
    json_t *table;
    struct stack *table_frames; /* for each entry, the frames that it stands for, once known */
    const char *problem;        /* the first */
};

static void reject(struct loader *loader, const char *key, const char *expected)
{
    if (!loader->problem)
        loader->problem = formatted("is damaged: \"%s\" is not %s", key, expected);
}

/* A field that is missing or null reads as NULL or 0, so that fields can be added over time. */
static json_t *field(struct loader *loader, json_t *object, const char *key, json_type type,
                     const char *expected)
{
    json_t *value = json_object_get(object, key);
    if (!value || json_is_null(value))
        return NULL;
    if (json_typeof(value) == type)
        return value;
    reject(loader, key, expected);
    return NULL;
}

static const char *string_field(struct loader *loader, json_t *object, const char *key)
{
    return json_string_value(field(loader, object, key, JSON_STRING, "a string"));
}

static const char *kept_string(struct loader *loader, json_t *object, const char *key,
                               const char *otherwise)
{
    const char *text = string_field(loader, object, key);
    return text ? must_have(strdup(text)) : otherwise;
}

static int64_t number_field(struct loader *loader, json_t *object, const char *key)
{
    int64_t number = json_integer_value(field(loader, object, key, JSON_INTEGER, "a whole number"));
    if (number < 0)
        reject(loader, key, "zero or more");
    return number < 0 ? 0 : number;
}

static json_t *array_field(struct loader *loader, json_t *object, const char *key)
{
    return field(loader, object, key, JSON_ARRAY, "a list");
}

static json_t *object_field(struct loader *loader, json_t *object, const char *key)
{
    return field(loader, object, key, JSON_OBJECT, "an object");
}

static struct amount read_amount(struct loader *loader, json_t *object)
{
    return (struct amount){number_field(loader, object, "bytes"),
                           number_field(loader, object, "blocks")};
}

static struct frame read_place(struct loader *loader, json_t *object)
{
    return (struct frame){
        .function = string_field(loader, object, "function"),
        .symbol = string_field(loader, object, "symbol"),
        .file = string_field(loader, object, "file"),
        .module = string_field(loader, object, "module"),
        .build_id = string_field(loader, object, "build_id"),
        .offset = (uint64_t)number_field(loader, object, "offset"),
        .line = (unsigned)number_field(loader, object, "line"),
        .inlined = json_is_true(json_object_get(object, "inlined")),
    };
}

static struct stack read_frame(struct loader *loader, json_t *object)
{
    struct stack frames = {0};
    if (!json_is_object(object)) {
        reject(loader, "frames", "a list of frames");
        return frames;
    }
    struct frame place = read_place(loader, object);
    if (!loader->symbolized && !place.file)
        return symbols_resolve(place);
    LIST_ADD(frames, frame_intern(place));
    return frames;
}

static struct stack read_listed_frame(struct loader *loader, size_t index)
{
    json_t *entry = json_array_get(loader->table, index);
    if (!entry)
        return read_frame(loader, NULL);
    if (!loader->table_frames[index].count)
        loader->table_frames[index] = read_frame(loader, entry);
    return loader->table_frames[index];
}

static struct stack read_stack(struct loader *loader, json_t *list)
{
    struct stack stack = {0};
    for (size_t index = 0; index < json_array_size(list); index++) {
        json_t *entry = json_array_get(list, index);
        struct stack frames = json_is_integer(entry)
                                  ? read_listed_frame(loader, (size_t)json_integer_value(entry))
                                  : read_frame(loader, entry);
        FOR_EACH_ITEM(frame, frames)
            LIST_ADD(stack, *frame);
    }
    return stack;
}

static const struct chain *read_chain(struct loader *loader, json_t *object)
{
    if (!object)
        return NULL;
    json_t *root = object_field(loader, object, "root");
    struct chain *chain = NEW(struct chain, 1);
    chain->root_kind = kept_string(loader, root, "kind", "root");
    chain->root_name = kept_string(loader, root, "name", NULL);
    chain->root_module = kept_string(loader, root, "module", NULL);
    chain->thread = number_field(loader, root, "thread");
    if (!chain->root_name && chain->root_module)
        chain->root_name = symbols_name_variable(read_place(loader, root));
    json_t *through = array_field(loader, object, "through");
    for (size_t index = 0; index < json_array_size(through); index++)
        LIST_ADD(chain->through, read_stack(loader, json_array_get(through, index)));
    return chain;
}

static enum site_kind read_kind(struct loader *loader, json_t *site)
{
    const char *name = string_field(loader, site, "kind");
    for (size_t kind = 0; name && kind < SITE_FIRST_ASSESSED; kind++)
        if (strcmp(name, site_kind_names[kind]) == 0)
            return kind;
    if (name)
        reject(loader, "kind", "a kind of site");
    return SITE_DIRECT;
}

/* The list is `key` of `object`. In an assessment, `kind` is that of all its sites. */
static void read_sites(struct loader *loader, json_t *object, const char *key, enum site_kind kind,
                       const struct process *process)
{
    bool assessed = kind >= SITE_FIRST_ASSESSED;
    site_list *sites = assessed ? &loader->report->findings : &loader->report->sites;
    json_t *list = array_field(loader, object, key);
    for (size_t index = 0; index < json_array_size(list) && !loader->problem; index++) {
        json_t *site = json_array_get(list, index);
        if (!json_object_get(site, "bytes") || !json_object_get(site, "frames"))
            reject(loader, key, "a list of sites with bytes and frames");
        LIST_ADD(*sites,
                 (struct site){
                     .kind = assessed ? kind : read_kind(loader, site),
                     .amount = read_amount(loader, site),
                     .stack = read_stack(loader, array_field(loader, site, "frames")),
                     .lost_with = read_stack(loader, array_field(loader, site, "lost_with")),
                     .chain = read_chain(loader, object_field(loader, site, "held_by")),
                     .evidence = kept_string(loader, site, "evidence", NULL),
                     .revealed_by = read_stack(loader, array_field(loader, site, "revealed_by")),
                     .program = kept_string(loader, site, "program", process->program),
                     .pid = json_object_get(site, "pid") ? number_field(loader, site, "pid")
                                                         : process->pid,
                 });
    }
}

static json_t *read_assessment(struct loader *loader, json_t *assessment)
{
    if (!assessment)
        return NULL;
    const char *key = NULL;
    const char *expected = figures_check(assessment, &key);
    if (expected)
        reject(loader, key, expected);
    json_t *own = must_have(json_copy(assessment));
    for (size_t kind = SITE_FIRST_ASSESSED; kind < SITE_KIND_COUNT; kind++)
        json_object_del(own, site_kind_names[kind]);
    json_object_del(own, "figures_of");
    json_object_del(own, "comparison");
    json_object_del(own, "recommendation");
    return own;
}

static struct process read_process(struct loader *loader, json_t *object)
{
    static const char *const fact_keys[] = {"mode",    "pid",     "event", "signal",  "time",
                                            "program", "command", "gc",    "timeline"};
    json_t *leaks = object_field(loader, object, "leaks");
    const char *first_word =
        json_string_value(json_array_get(json_object_get(object, "command"), 0));
    struct process process = {
        .pid = number_field(loader, object, "pid"),
        .program = kept_string(loader, object, "program",
                               first_word ? must_have(strdup(basename(first_word))) : "?"),
        .sampled = json_is_true(json_object_get(leaks, "sampled")),
        .recursion_folded = json_is_true(json_object_get(leaks, "recursion_folded")),
        .reachable = read_amount(loader, object_field(loader, leaks, "reachable")),
        .facts = must_have(json_object()),
        .assessment = read_assessment(loader, object_field(loader, object, "assessment")),
    };
    if (!leaks || json_is_false(json_object_get(leaks, "checked")))
        process.unchecked_reason = kept_string(loader, leaks, "reason", "no check ran");
    for (size_t index = 0; index < COUNT_OF(fact_keys); index++)
        json_object_set(process.facts, fact_keys[index], json_object_get(object, fact_keys[index]));
    return process;
}

static void read_part(struct loader *loader, json_t *part)
{
    struct report *report = loader->report;
    struct process first = read_process(loader, part);
    json_t *processes = array_field(loader, part, "processes");
    if (!processes)
        LIST_ADD(report->processes, first);
    for (size_t index = 0; index < json_array_size(processes); index++)
        LIST_ADD(report->processes, read_process(loader, json_array_get(processes, index)));

    json_t *leaks = object_field(loader, part, "leaks");
    loader->table = array_field(loader, leaks, "frame_table");
    loader->table_frames = NEW(struct stack, json_array_size(loader->table));
    read_sites(loader, leaks, "sites", SITE_DIRECT, &first);
    read_sites(loader, leaks, "reachable_sites", SITE_REACHABLE, &first);
    for (size_t kind = SITE_FIRST_ASSESSED; kind < SITE_KIND_COUNT; kind++)
        read_sites(loader, json_object_get(part, "assessment"), site_kind_names[kind], kind,
                   &first);
    free(loader->table_frames);
    amount_add(&report->suppressed, read_amount(loader, object_field(loader, leaks, "suppressed")));
    amount_add(&report->in_baseline,
               read_amount(loader, object_field(loader, leaks, "in_baseline")));
}

static const char *read_document(struct report *report, json_t *document)
{
    json_t *schema = json_object_get(document, "schema");
    if (!json_is_integer(schema) || !json_is_string(json_object_get(document, "mode")) ||
        !(json_object_get(document, "leaks") || json_object_get(document, "gc")))
        return "is not a dustpan report: it needs a whole number \"schema\", a \"mode\" and "
               "\"leaks\"";
    if (json_integer_value(schema) != REPORT_SCHEMA)
        return formatted("has schema %lld, and this dustpan reads schema %d",
                         json_integer_value(schema), REPORT_SCHEMA);
    struct loader loader = {report, json_is_true(json_object_get(document, "symbolized")), NULL,
                            NULL, NULL};
    /* What was said of one launch does not hold for a merger with another. */
    json_t *assessment = report->processes.count ? NULL : json_object_get(document, "assessment");
    report->launch = (struct launch){
        .comparison = json_incref(object_field(&loader, assessment, "comparison")),
        .recommendation = json_incref(object_field(&loader, assessment, "recommendation")),
    };
    read_part(&loader, document);
    json_t *descendants = object_field(&loader, document, "descendants");
    if (descendants)
        read_part(&loader, descendants);
    return loader.problem;
}

const char *report_parse(struct report *report, const char *text, size_t length)
{
    json_error_t error;
    json_t *document = json_loadb(text, length, 0, &error);
    if (!length)
        return "is empty";
    if (!document && (size_t)error.position >= length && text[strspn(text, " \t\r\n")] == '{')
        return formatted("is cut off at line %d", error.line);
    if (!document)
        return formatted("is not a dustpan report: line %d: %s", error.line, error.text);
    const char *problem = read_document(report, document);
    json_decref(document);
    return problem;
}

void report_load(struct report *report, const char *path)
{
    size_t length = 0;
    char *text = read_input(path, "report", REPORT_LIMIT_BYTES, &length);
    const char *start = skip_byte_order_mark(text);
    const char *problem = report_parse(report, start, length - (size_t)(start - text));
    if (problem)
        fail("%s %s", path, problem);
    free(text);
}
