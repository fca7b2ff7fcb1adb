/* Reads and writes settings as text. Shared by the library and the command; never allocates. */
#pragma once

#include "heap/os/text.h"
#include "preload/options/options.h"

/* Who takes an option. */
enum {
    FOR_LIBRARY = 1 << 0,
    FOR_RUN = 1 << 1,
    FOR_LEAKS = 1 << 2,
    FOR_REPORT = 1 << 3,
    FOR_SNAPSHOT = 1 << 4,
    FOR_ASK = 1 << 5, /* stats and collect */
    FOR_ASSESS = 1 << 6,
    INTERNAL = 1 << 7, /* passed between dustpan's own parts, and left out of help */
    POLICY = 1 << 8,   /* an assessment passes it on to the runs that it makes and recommends */
    FOR_VIEWS = FOR_LEAKS | FOR_REPORT | FOR_SNAPSHOT,
};

struct option_spec {
    const char *name;
    const char *form; /* "" for a flag, which takes no value */
    const char *initial;
    const char *help;
    unsigned users;
    size_t offset; /* in struct options */
    /* Leaves the field alone, and says in `advice` what would do, if the value is bad. */
    bool (*parse)(const struct option_spec *spec, const char *value, void *field,
                  struct text *advice);
};

extern const struct option_spec option_specs[];
extern const size_t option_spec_count;

void options_set_defaults(struct options *settings);

/* The option of this name, in any letter case and with _ for -, if `users` take it. Otherwise
 * NULL, and `error` names the nearest one. `dashes` goes before each name in messages. */
const struct option_spec *option_find(const char *name, unsigned users, const char *dashes,
                                      struct text *error);

/* `value` is NULL if none was given, and must outlive `settings`. */
bool option_set(struct options *settings, const struct option_spec *spec, const char *value,
                const char *dashes, struct text *error);

/* Cuts the next name=value out of a comma-separated list, in place. \, is a comma and \\ a
 * backslash; blanks around names and values are dropped. False at the end. */
bool option_list_next(char **cursor, char **name, char **value);

/* Appends name=value so that option_list_next() gives it back. */
void option_list_append(struct text *list, const char *name, const char *value);
