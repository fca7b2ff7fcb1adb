#include "cli/suppressions/rules.h"

#include "preload/report/protocol.h"

#include <ctype.h>

#define FILE_LIMIT_BYTES (16 * MIB)
#define ALL_KINDS ((1U << SITE_KIND_COUNT) - 1)

enum { LINE_LIMIT = 16 * 1024, PATTERN_LIMIT = 1000, UNUSED_LINES = 50 };

struct parser {
    const char *file;
    char *rest;
    size_t line;
    const char *problem;
};

static char *trimmed(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t end = strlen(text); end && isspace((unsigned char)text[end - 1]); end--)
        text[end - 1] = '\0';
    return text;
}

static void reject(struct parser *parser, const char *expected, const char *found)
{
    if (!parser->problem)
        parser->problem = formatted("%s:%zu: expected %s, but found %s", parser->file, parser->line,
                                    expected, found ? formatted("\"%.60s\"", found) : "the end");
}

/* The next line that is neither blank nor a comment. NULL at the end, or after a problem. */
static char *next_line(struct parser *parser)
{
    while (parser->rest && *parser->rest && !parser->problem) {
        char *line = parser->rest;
        char *end = line + strcspn(line, "\r\n");
        parser->rest = *end ? end + 1 + (end[0] == '\r' && end[1] == '\n') : NULL;
        *end = '\0';
        parser->line++;
        line = trimmed(line + (skip_byte_order_mark(line) - line));
        if (strlen(line) > LINE_LIMIT)
            reject(parser, "a line of at most 16 KiB", line);
        else if (*line && *line != '#')
            return line;
    }
    return NULL;
}

/* What follows "key:", in any letter case and with any blanks, or NULL. */
static char *value_of(char *line, const char *key)
{
    if (strncasecmp(line, key, strlen(key)) != 0)
        return NULL;
    line += strlen(key) + strspn(line + strlen(key), " \t");
    return *line == ':' ? trimmed(line + 1) : NULL;
}

/* Only * is special, and for Valgrind also ?. */
static const char *glob_of(const char *text, const char *escaped, const char *before,
                           const char *after)
{
    char *glob = NEW(char, 2 * strlen(text) + 1);
    for (char *to = glob; *text; *to++ = *text++)
        if (strchr(escaped, *text))
            *to++ = '\\';
    char *whole = formatted("%s%s%s", before, glob, after);
    free(glob);
    return whole;
}

/* Cuts off a last part such as +0x1a2b or :12. */
static void take_number(struct pattern *pattern, char *text, char mark, const char *prefix,
                        int base)
{
    char *place = strrchr(text, mark);
    if (!place || strncasecmp(place + 1, prefix, strlen(prefix)) != 0)
        return;
    char *digits = place + 1 + strlen(prefix);
    char *end = NULL;
    pattern->number = strtoull(digits, &end, base);
    pattern->has_number = end > digits && !*end;
    if (pattern->has_number)
        *place = '\0';
}

static struct pattern sanitizer_pattern(char *text)
{
    struct pattern pattern = {.kind = PATTERN_ANYTHING};
    take_number(&pattern, text, '+', "0x", 16);
    bool from_start = *text == '^';
    text += from_start;
    bool to_end = *text && text[strlen(text) - 1] == '$';
    if (to_end)
        text[strlen(text) - 1] = '\0';
    if (!from_start && !to_end && !strchr(text, '*'))
        pattern.literal = text;
    pattern.glob = glob_of(text, "\\[?", from_start ? "" : "*", to_end ? "" : "*");
    return pattern;
}

static bool parse_frame(struct pattern *pattern, char *line)
{
    char *text = NULL;
    if (strcmp(line, "...") == 0) {
        pattern->kind = PATTERN_FRAMES;
        return true;
    }
    if ((text = value_of(line, "fun"))) {
        pattern->kind = PATTERN_FUNCTION;
        text[strcspn(text, "@")] = '\0'; /* a symbol's version */
    } else if ((text = value_of(line, "obj"))) {
        pattern->kind = PATTERN_MODULE;
        take_number(pattern, text, '+', "0x", 16);
    } else if ((text = value_of(line, "src"))) {
        pattern->kind = PATTERN_SOURCE;
        take_number(pattern, text, ':', "", 10);
    }
    if (text && *text)
        pattern->glob = glob_of(text, "\\[", "", "");
    if (text && !strpbrk(text, "*?"))
        pattern->literal = text;
    return pattern->glob;
}

static unsigned parse_kinds(struct parser *parser, char *list)
{
    static const struct {
        const char *name;
        unsigned kinds;
    } names[] = {
        {"definite", 1U << SITE_DIRECT | 1U << SITE_RECLAIMED},
        {"indirect", 1U << SITE_INDIRECT},
        {"possible", 1U << SITE_POSSIBLE},
        {"reachable", 1U << SITE_REACHABLE},
        {"all", ALL_KINDS},
        {"none", 0},
    };
    unsigned kinds = 0;
    for (char *word; (word = strsep(&list, ","));) {
        size_t index = 0;
        word = trimmed(word);
        while (index < COUNT_OF(names) && strcasecmp(word, names[index].name) != 0)
            index++;
        if (index < COUNT_OF(names))
            kinds |= names[index].kinds;
        else
            reject(parser, "definite, indirect, possible, reachable, all or none", word);
    }
    return kinds;
}

/* Whether the line is "Memcheck:Leak", perhaps with more tools. Others are for other errors. */
static bool parse_error_kind(struct parser *parser, char *line)
{
    static const char *const others[] = {"Addr",       "Value",   "Cond", "Param",        "Free",
                                         "Jump",       "Overlap", "User", "Mempool",      "CoreMem",
                                         "FishyValue", "Realloc", "Bad",  "SizeMismatch", "Align"};
    char *colon = line ? strchr(line, ':') : NULL;
    if (!colon || value_of(line, "fun") || value_of(line, "obj") || value_of(line, "src")) {
        reject(parser, "the entry's name and then Memcheck:Leak", line);
        return false;
    }
    const char *kind = trimmed(colon + 1);
    bool leak = strcasecmp(kind, "Leak") == 0;
    bool known = leak == (strcasestr(line, "Memcheck") != NULL);
    for (size_t index = 0; index < COUNT_OF(others); index++)
        known |= strncasecmp(kind, others[index], strlen(others[index])) == 0;
    if (!known)
        reject(parser, "Memcheck:Leak or another of Valgrind's errors", line);
    return leak;
}

static void parse_entry(struct parser *parser, struct rules *rules)
{
    struct rule rule = {.file = parser->file, .line = parser->line, .kinds = ALL_KINDS};
    rule.name = next_line(parser);
    bool leak = parse_error_kind(parser, next_line(parser));
    char *line = NULL;
    while ((line = next_line(parser)) && strcmp(line, "}") != 0 && strcmp(line, "{") != 0) {
        struct pattern pattern = {0};
        char *kinds = value_of(line, "match-leak-kinds");
        if (!leak)
            continue;
        if (kinds)
            rule.kinds = parse_kinds(parser, kinds);
        else if (rule.patterns.count == PATTERN_LIMIT)
            reject(parser, "at most 1000 frames", line);
        else if (parse_frame(&pattern, line))
            LIST_ADD(rule.patterns, pattern);
        else
            reject(parser, "fun:NAME, obj:PATH, src:FILE, ... or }", line);
    }
    if (!line || *line == '{')
        reject(parser, formatted("} to close the entry of line %zu", rule.line), line);
    else if (leak && !rule.patterns.count)
        reject(parser, "at least one frame", line);
    if (leak && !parser->problem)
        LIST_ADD(*rules, rule);
}

/* Projects keep one file for all their sanitizers. */
static bool is_for_another_sanitizer(char *line)
{
    static const char *const keys[] = {"race",
                                       "race_top",
                                       "mutex",
                                       "thread",
                                       "signal",
                                       "deadlock",
                                       "called_from_lib",
                                       "odr_violation",
                                       "vptr_check",
                                       "interceptor_name",
                                       "interceptor_via_fun",
                                       "interceptor_via_lib"};
    for (size_t index = 0; index < COUNT_OF(keys); index++)
        if (value_of(line, keys[index]))
            return true;
    return false;
}

const char *rules_parse(struct rules *rules, const char *file, char *text)
{
    struct parser parser = {.file = file, .rest = text};
    for (char *line; (line = next_line(&parser));) {
        char *pattern = value_of(line, "leak");
        if (strcmp(line, "{") == 0) {
            parse_entry(&parser, rules);
        } else if (pattern && *pattern) {
            struct rule rule = {
                formatted("leak:%s", pattern), file, parser.line, ALL_KINDS, {0}, false};
            LIST_ADD(rule.patterns, sanitizer_pattern(pattern));
            LIST_ADD(*rules, rule);
        } else if (!is_for_another_sanitizer(line)) {
            reject(&parser, "leak:PATTERN, or { to start a Valgrind entry", line);
        }
    }
    return parser.problem;
}

void rules_load(struct rules *rules, const char *path)
{
    size_t length = 0;
    const char *problem =
        rules_parse(rules, path, read_input(path, "suppression file", FILE_LIMIT_BYTES, &length));
    if (problem)
        fail("%s", problem);
}

void rules_print_unused(FILE *out, const struct rules *rules)
{
    size_t count = 0;
    FOR_EACH_ITEM(rule, *rules) {
        if (rule->used || count++ >= UNUSED_LINES)
            continue;
        if (count == 1)
            fputs("\nUnused suppressions, which matched nothing:\n", out);
        fprintf(out, "  %s:%zu: %s\n", printable(rule->file), rule->line, printable(rule->name));
    }
    if (count > UNUSED_LINES)
        fprintf(out, "  ... and %zu more\n", count - UNUSED_LINES);
}
