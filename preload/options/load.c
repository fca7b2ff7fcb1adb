/* Takes the library's settings from the environment. */
#include "heap/os/message.h"
#include "heap/os/sys.h"
#include "preload/options/output_path.h"
#include "preload/options/parse.h"
#include "preload/options/startup.h"

#include <string.h>

struct options options;

static void apply(const char *name, const char *value)
{
    char buffer[400];
    struct text error = TEXT_IN(buffer);
    const struct option_spec *spec = option_find(name, FOR_LIBRARY, "", &error);
    if (!spec || !option_set(&options, spec, value, "", &error))
        message_print(OPTIONS_VARIABLE ": %s (ignored)", buffer);
}

static char **find_variable(void)
{
    for (char **entry = startup_environment(); *entry; entry++)
        if (text_after(*entry, OPTIONS_VARIABLE "="))
            return entry;
    return NULL;
}

void options_load(void)
{
    static char copy[OPTIONS_TEXT_LIMIT] BULKY;
    options_set_defaults(&options);
    char **entry = startup_is_secure() ? NULL : find_variable();
    if (!entry)
        return;
    const char *list = text_after(*entry, OPTIONS_VARIABLE "=");
    if (strlen(list) >= sizeof copy) {
        message_print(OPTIONS_VARIABLE " is longer than %zu bytes (ignored)", sizeof copy - 1);
        return;
    }
    memcpy(copy, list, strlen(list) + 1);
    char *name = NULL;
    char *value = NULL;
    for (char *cursor = copy; option_list_next(&cursor, &name, &value);)
        apply(name, value);
}

static void pin_path(const char **path, const char *name, char absolute[static PATH_MAX],
                     struct text *list)
{
    if (!*path || **path == '/' || !output_path_pin(*path, absolute))
        return;
    *path = absolute;
    option_list_append(list, name, absolute);
}

bool options_claim_outputs(void)
{
    static char variable[2 * OPTIONS_TEXT_LIMIT] BULKY;
    static char log[PATH_MAX] BULKY;
    static char json[PATH_MAX] BULKY;
    static char html[PATH_MAX] BULKY;
    if (options.owner)
        return false;
    options.owner = (uint64_t)sys(SYS_getpid);
    char **entry = find_variable();
    if (!entry || !(options.log || options.json || options.html || options.error_exitcode))
        return true;
    /* A later setting overrides an earlier one. Replacing the entry in place reaches both
     * `environ` and main's third argument, without an allocation. */
    struct text list = TEXT_IN(variable);
    text_format(&list, "%s,owner=%lu", *entry, options.owner);
    pin_path(&options.log, "log", log, &list);
    pin_path(&options.json, "json", json, &list);
    pin_path(&options.html, "html", html, &list);
    *entry = variable;
    return true;
}
