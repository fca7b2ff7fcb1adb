#include "cli/launch/preload.h"

#include "preload/options/output_path.h"

#include <unistd.h>

static char *folder_of(const char *path)
{
    return must_have(strndup(path, (size_t)(basename(path) - path)));
}

const char *preload_find_library(void)
{
    static const char *const places[] = {"", "../lib/"};
    const char *self = realpath("/proc/self/exe", NULL);
    for (size_t index = 0; self && index < COUNT_OF(places); index++) {
        char *path = realpath(formatted("%s%s" LIBRARY_NAME, folder_of(self), places[index]), NULL);
        if (path && access(path, R_OK) == 0)
            return path;
    }
    return NULL;
}

void preload_check(void)
{
    const char *library = preload_find_library();
    if (!library && access("/proc/self/exe", F_OK) != 0)
        fail("/proc is not mounted, and dustpan needs it");
    if (!library)
        fail("cannot find " LIBRARY_NAME " beside this command or in ../lib");
    if (strpbrk(library, ":;"))
        fail("cannot preload %s: the loader takes : and ; in its path for separators", library);
}

static void prepend(const char *variable, const char *item)
{
    const char *rest = getenv(variable);
    setenv(variable, rest && *rest ? formatted("%s:%s", item, rest) : item, true);
}

void preload_remove(void)
{
    const char *inherited = getenv("LD_PRELOAD");
    if (!inherited)
        return;
    char *others = must_have(strdup(inherited));
    const char *kept = "";
    for (const char *other; (other = strsep(&others, ": "));)
        if (*other && strcmp(basename(other), LIBRARY_NAME) != 0)
            kept = formatted("%s%s%s", kept, *kept ? ":" : "", other);
    setenv("LD_PRELOAD", kept, true);
}

static void export_library(void)
{
    /* Two copies, as under an outer launch from another build, would fight over one zone. */
    preload_remove();
    /* LD_PRELOAD splits at spaces, and the search path does not. */
    const char *library = preload_find_library();
    if (strchr(library, ' ')) {
        prepend("LD_LIBRARY_PATH", folder_of(library));
        library = LIBRARY_NAME;
    }
    prepend("LD_PRELOAD", library);
}

static void append_path(struct text *list, const char *name, const char *pattern)
{
    char absolute[PATH_MAX];
    if (pattern)
        option_list_append(list, name, output_path_pin(pattern, absolute) ? absolute : pattern);
}

/* Under a launcher, only a process that outlives it writes its own report. */
static void append_report(struct text *list, const char *name, const char *pattern,
                          uint64_t channel)
{
    if (pattern && (!channel || output_path_has(pattern, 'p')))
        append_path(list, name, pattern);
}

void preload_export(const struct invocation *invocation, uint64_t channel)
{
    static char buffer[OPTIONS_TEXT_LIMIT];
    struct text list = TEXT_IN(buffer);
    const struct options *given = &invocation->options;
    option_list_append(&list, "mode", invocation->command->name);
    /* Files come below, and the verdict is the launcher's alone. */
    FOR_EACH_ITEM(setting, invocation->settings) {
        const struct option_spec *spec = setting->spec;
        if ((spec->users & FOR_LIBRARY) && strcmp(spec->form, "FILE") != 0 &&
            spec->offset != offsetof(struct options, error_exitcode))
            option_list_append(&list, spec->name, setting->value);
    }
    append_path(&list, "log", given->log);
    append_report(&list, "json", given->json, channel);
    append_report(&list, "html", given->html, channel);
    text_format(&list, ",owner=%d", getpid());
    if (channel)
        text_format(&list, ",channel=%lu", channel);
    if (list.length == sizeof buffer - 1)
        fail("the options are longer than %zu bytes", sizeof buffer - 1);
    setenv(OPTIONS_VARIABLE, buffer, true);
    export_library();
}
