#include "cli/arguments.h"

#include "cli/help.h"

#include <sys/stat.h>

static void apply(struct invocation *invocation, const struct option_spec *spec, const char *value,
                  const char *dashes, const char *source)
{
    char buffer[512];
    struct text error = TEXT_IN(buffer);
    if (!option_set(&invocation->options, spec, value, dashes, &error))
        fail("%s%s", source, buffer);
    LIST_ADD(invocation->settings, (struct setting){spec, value});
}

static const struct option_spec *find(const char *name, unsigned users, const char *dashes,
                                      const char *source)
{
    char buffer[512];
    struct text error = TEXT_IN(buffer);
    const struct option_spec *spec = option_find(name, users, dashes, &error);
    if (!spec)
        fail("%s%s", source, buffer);
    return spec;
}

/* Settings in the environment come before the flags, unless they belong to an outer launch. */
static void apply_environment(struct invocation *invocation)
{
    const char *list = getenv(OPTIONS_VARIABLE);
    if (!list || strstr(list, ",owner="))
        return;
    char *name = NULL;
    char *value = NULL;
    unsigned takes = invocation->command->takes;
    for (char *cursor = must_have(strdup(list)); option_list_next(&cursor, &name, &value);) {
        const struct option_spec *spec = find(name, takes | FOR_LIBRARY, "", OPTIONS_VARIABLE ": ");
        if (spec->users & takes)
            apply(invocation, spec, value, "", OPTIONS_VARIABLE ": ");
    }
}

/* In `--log ./server` the file's name was forgotten, and the program must not be overwritten. */
static bool can_be_value(const char *argument)
{
    struct stat status;
    return argument && !text_after(argument, "--") &&
           !(stat(argument, &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & S_IXUSR));
}

static char **take_option(struct invocation *invocation, char **arguments)
{
    if (strcmp(*arguments, "--help") == 0 || strcmp(*arguments, "-h") == 0) {
        help_print_command(invocation->command);
        exit(EXIT_SUCCESS);
    }
    char *value = must_have(strdup(*arguments + strspn(*arguments, "-")));
    const char *name = strsep(&value, "=");
    const struct option_spec *spec = find(name, invocation->command->takes, "--", "");
    if (!value && *spec->form && can_be_value(arguments[1]))
        value = *++arguments;
    apply(invocation, spec, value, "--", "");
    return arguments;
}

struct invocation *arguments_parse(const struct command *command, char **arguments)
{
    struct invocation *invocation = NEW(struct invocation, 1);
    invocation->command = command;
    invocation->operands = arguments;
    options_set_defaults(&invocation->options);
    if (command->launches)
        apply_environment(invocation);
    for (bool flags = true; *arguments; arguments++) {
        if (flags && strcmp(*arguments, "--") == 0) {
            flags = false;
        } else if (flags && **arguments == '-' && (*arguments)[1]) {
            arguments = take_option(invocation, arguments);
        } else {
            invocation->operands[invocation->operand_count++] = *arguments;
            flags = flags && !command->launches;
        }
    }
    invocation->operands[invocation->operand_count] = NULL;
    if (!invocation->operand_count != !*command->operands)
        fail("usage: dustpan %s %s%s", command->name, command->takes ? "[OPTIONS] " : "",
             command->operands);
    return invocation;
}
