#include "cli/help.h"

enum { HELP_WIDTH = 80, HELP_INDENT = 6 };

static const char *usage_of(const struct command *command)
{
    return formatted("dustpan %s%s%s%s", command->name, command->takes ? " [OPTIONS]" : "",
                     *command->operands ? " " : "", command->operands);
}

static const char *explanation_of(const struct option_spec *spec)
{
    return *spec->initial ? formatted("%s Default: %s.", spec->help, spec->initial) : spec->help;
}

static const char *users_of(const struct option_spec *spec)
{
    const char *list = spec->users & FOR_LIBRARY ? "library" : "";
    for (const struct command *command = commands; command < commands + command_count; command++)
        if (command->takes & spec->users)
            list = formatted("%s%s%s", list, *list ? ", " : "", command->name);
    return list;
}

static const char *flag_of(const struct option_spec *spec)
{
    return formatted("%s%s%s%s", spec->users == FOR_LIBRARY ? "" : "--", spec->name,
                     *spec->form ? "=" : "", spec->form);
}

static void print_indented(FILE *out, const char *text)
{
    while (*text) {
        size_t length = strlen(text);
        if (length > HELP_WIDTH - HELP_INDENT)
            for (length = HELP_WIDTH - HELP_INDENT; text[length] != ' ';)
                length--;
        fprintf(out, "%*s%.*s\n", HELP_INDENT, "", (int)length, text);
        text += length + (text[length] == ' ');
    }
}

static void print_options(FILE *out, unsigned users)
{
    FOR_EACH_PUBLIC_OPTION(spec) {
        if (spec->users & users) {
            fprintf(out, "  %s\n", flag_of(spec));
            print_indented(out, explanation_of(spec));
        }
    }
}

void help_print_overview(FILE *out)
{
    fputs("dustpan: a garbage collector and leak hunter for unmodified programs\n\nUsage:\n", out);
    for (const struct command *command = commands; command < commands + command_count; command++) {
        fprintf(out, "  %s\n", usage_of(command));
        print_indented(out, command->summary);
    }
    fputs("  LD_PRELOAD=libdustpan.so " OPTIONS_VARIABLE "=name=value,... PROGRAM\n", out);
    print_indented(out, "The same as run or leaks, without the launcher.");
    fputs("\nOptions (`dustpan COMMAND --help` lists those of one command):\n", out);
    print_options(out, ~0U);
}

void help_print_command(const struct command *command)
{
    printf("Usage: %s\n", usage_of(command));
    print_indented(stdout, command->summary);
    fputs(command->takes ? "\nOptions:\n" : "", stdout);
    print_options(stdout, command->takes);
}

static const char *escaped(const char *text, char special)
{
    char *copy = NEW(char, 2 * strlen(text) + 1);
    for (char *to = copy; *text; *to++ = *text++)
        if (*text == special)
            *to++ = '\\';
    return copy;
}

void help_print_markdown(void)
{
    puts("| Option | Default | Taken by | Meaning |\n|---|---|---|---|");
    FOR_EACH_PUBLIC_OPTION(spec) {
        printf("| `%s` | %s | %s | %s |\n", escaped(flag_of(spec), '|'), spec->initial,
               users_of(spec), spec->help);
    }
}

void help_print_manual(void)
{
    puts(".SH COMMANDS");
    for (const struct command *command = commands; command < commands + command_count; command++)
        printf(".TP\n.B %s\n%s\n", escaped(usage_of(command), '-'), command->summary);
    puts(".SH OPTIONS");
    FOR_EACH_PUBLIC_OPTION(spec) {
        printf(".TP\n.B %s\n%s\nTaken by: %s.\n", escaped(flag_of(spec), '-'), explanation_of(spec),
               users_of(spec));
    }
}
