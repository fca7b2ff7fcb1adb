#include "cli/reports/stats.h"

static void print_stat(FILE *out, const char *key, json_t *value)
{
    const char *text = json_is_string(value) ? json_string_value(value)
                       : json_is_real(value) ? formatted("%.3f", json_real_value(value))
                                             : must_have(json_dumps(value, JSON_ENCODE_ANY));
    fprintf(out, "  %-28s %s\n", printable(key), printable(text));
}

void stats_print(FILE *out, const struct process *process)
{
    fprintf(out, "dustpan: %s (pid %ld), in %s mode\n", printable(process->program), process->pid,
            printable(json_string_value(json_object_get(process->facts, "mode")) ?: "?"));
    if (process->assessment)
        print_stat(out, "verdict_so_far", json_object_get(process->assessment, "verdict"));
    json_t *gc = json_object_get(process->facts, "gc");
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(gc, key, value) {
        const char *part_key = NULL;
        json_t *part = NULL;
        json_object_foreach(value, part_key, part)
            if (json_integer_value(part))
                print_stat(out, formatted("%s.%s", key, part_key), part);
        if (!json_is_null(value) && !json_is_object(value))
            print_stat(out, key, value);
    }
}
