#include "preload/options/parse.h"

#include "preload/options/spelling.h"
#include "preload/options/values.h"

#include <string.h>

#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

const struct option_spec option_specs[] = {
#define OPTION(field, name, kind, form, initial, users, help) \
    {name, form, initial, help, users, offsetof(struct options, field), parse_##kind},
#include "preload/options/options.def"
#undef OPTION
};

const size_t option_spec_count = COUNT_OF(option_specs);

void options_set_defaults(struct options *settings)
{
    *settings = (struct options){0};
    char unused[1];
    struct text error = TEXT_IN(unused);
    for (size_t index = 0; index < option_spec_count; index++)
        if (*option_specs[index].initial)
            option_set(settings, &option_specs[index], option_specs[index].initial, "", &error);
}

const struct option_spec *option_find(const char *name, unsigned users, const char *dashes,
                                      struct text *error)
{
    const struct option_spec *nearest = NULL;
    size_t least = SIZE_MAX;
    for (size_t index = 0; index < option_spec_count; index++) {
        const struct option_spec *spec = &option_specs[index];
        size_t distance = spelling_distance(name, spec->name, strlen(spec->name));
        if (distance == 0 && (spec->users & users))
            return spec;
        if (distance == 0) {
            text_format(error, "%s%s %s", dashes, spec->name,
                        users == FOR_LIBRARY ? "works only through the dustpan command"
                                             : "does not apply to this command");
            return NULL;
        }
        if (distance < least && (spec->users & users) && !(spec->users & INTERNAL)) {
            least = distance;
            nearest = spec;
        }
    }
    text_format(error, "unknown option %s%.*s", dashes, 80, name);
    if (nearest)
        text_format(error, "; did you mean %s%s%s%s?", dashes, nearest->name,
                    *nearest->form ? "=" : "", nearest->form);
    return NULL;
}

bool option_set(struct options *settings, const struct option_spec *spec, const char *value,
                const char *dashes, struct text *error)
{
    if (!value && *spec->form) {
        text_format(error, "%s%s needs a value: %s%s=%s", dashes, spec->name, dashes, spec->name,
                    spec->form);
        return false;
    }
    char buffer[160];
    struct text advice = TEXT_IN(buffer);
    if (spec->parse(spec, value ?: "", (char *)settings + spec->offset, &advice))
        return true;
    text_format(error, "bad value in %s%s=%.*s: %s", dashes, spec->name, 80, value, buffer);
    return false;
}

static bool is_escaped(char letter)
{
    return letter && strchr("\\," BLANKS, letter);
}

/* Unescapes and trims the word at *cursor, up to one of `stops`, which it returns and passes. */
static char cut_word(char **cursor, const char *stops, char **word)
{
    char *from = *cursor + strspn(*cursor, BLANKS);
    char *to = from;
    char *end = from;
    *word = from;
    while (!strchr(stops, *from)) {
        bool escaped = from[0] == '\\' && is_escaped(from[1]);
        from += escaped;
        bool blank = !escaped && strchr(BLANKS, *from);
        *to++ = *from++;
        if (!blank)
            end = to;
    }
    char stop = *from;
    *cursor = from + (stop != '\0');
    *end = '\0';
    return stop;
}

bool option_list_next(char **cursor, char **name, char **value)
{
    if (text_after(*cursor, BYTE_ORDER_MARK))
        *cursor += strlen(BYTE_ORDER_MARK);
    *cursor += strspn(*cursor, "," BLANKS);
    if (!**cursor)
        return false;
    *value = NULL;
    if (cut_word(cursor, ",=", name) == '=')
        cut_word(cursor, ",", value);
    *name += strspn(*name, "-");
    return true;
}

void option_list_append(struct text *list, const char *name, const char *value)
{
    text_format(list, "%s%s=", list->length ? "," : "", name);
    for (; *value; value++)
        text_format(list, "%s%c", is_escaped(*value) ? "\\" : "", *value);
}
