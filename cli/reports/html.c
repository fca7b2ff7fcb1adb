#include "cli/reports/html.h"

#include "cli/common.h"
#include "preload/report/page/template.h"

/* Frames that are written out would make up nearly all of a large page, so each goes by number. */
struct numbering {
    json_t *table;
    json_t *numbers; /* keyed by a frame's address, since equal frames are one object */
};

static json_t *frame_number(struct numbering *numbering, json_t *frame)
{
    const char *key = (const char *)&frame;
    json_t *number = json_object_getn(numbering->numbers, key, sizeof(json_t *));
    if (!number) {
        number = must_have(json_integer((json_int_t)json_array_size(numbering->table)));
        json_object_setn_new_nocheck(numbering->numbers, key, sizeof(json_t *), number);
        json_array_append(numbering->table, frame);
    }
    return json_incref(number);
}

static json_t *copy_part(json_t *part);

static json_t *copy_numbered(struct numbering *numbering, json_t *value)
{
    if (json_object_get(value, "offset") && json_object_get(value, "function"))
        return frame_number(numbering, value);
    if (json_is_array(value)) {
        json_t *list = must_have(json_array());
        for (size_t index = 0; index < json_array_size(value); index++)
            json_array_append_new(list, copy_numbered(numbering, json_array_get(value, index)));
        return list;
    }
    if (!json_is_object(value))
        return json_incref(value);
    json_t *object = must_have(json_object());
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach(value, key, member) {
        if (strcmp(key, "descendants") == 0)
            json_object_set_new(object, key, copy_part(member));
        else if (strcmp(key, "frame_table") != 0)
            json_object_set_new(object, key, copy_numbered(numbering, member));
    }
    return object;
}

/* The launched process and its descendants have a table each. */
static json_t *copy_part(json_t *part)
{
    struct numbering numbering = {must_have(json_array()), must_have(json_object())};
    json_array_extend(numbering.table,
                      json_object_get(json_object_get(part, "leaks"), "frame_table"));
    json_t *copy = copy_numbered(&numbering, part);
    json_object_set_new(json_object_get(copy, "leaks"), "frame_table", numbering.table);
    json_decref(numbering.numbers);
    return copy;
}

static int write_escaped(const char *text, size_t length, void *file)
{
    for (size_t at = 0; at < length; at++) {
        if (text[at] == '<')
            fputs("\\u003c", file);
        else
            fputc_unlocked(text[at], file);
    }
    return 0;
}

void html_save(FILE *file, json_t *document)
{
    json_t *copy = copy_part(document);
    fputs(page_head, file);
    json_dump_callback(copy, write_escaped, file, JSON_COMPACT);
    fputc('\n', file);
    fputs(page_tail, file);
    json_decref(copy);
}
