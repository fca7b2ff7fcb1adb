#include "cli/help.h"

#include <ctype.h>

enum { HELP_WIDTH = 80, HELP_INDENT = 6 };

#define FOR_EACH_PUBLIC_OPTION(spec)                                                             \
    for (const struct option_spec *spec = option_specs; spec < option_specs + option_spec_count; \
         (spec)++)                                                                               \
        if (!((spec)->users & INTERNAL))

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
    return formatted("%s%s=%s", spec->users == FOR_LIBRARY ? "" : "--", spec->name, spec->form);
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

/* What compgen needs to offer the option's values. A choice's form is in lower case. */
static const char *values_of(const struct option_spec *spec)
{
    if (strcmp(spec->form, "FILE") == 0)
        return "-f";
    if (strcmp(spec->form, "PROGRAM") == 0)
        return "-c";
    return formatted("-W '%s'", islower((unsigned char)*spec->form) ? spec->form : "");
}

static void print_completion_tables(void)
{
    puts("_dustpan_offer_values() {\n    case $1 in");
    FOR_EACH_PUBLIC_OPTION(spec) {
        printf("    --%s) _dustpan_offer %s ;;\n", spec->name, values_of(spec));
    }
    puts("    *) return 1 ;;\n    esac\n}\n\n_dustpan_describe() {\n    case $1 in");
    const char *names = "";
    for (const struct command *command = commands; command < commands + command_count; command++) {
        printf("    %s) operands='%s' flags='--help", command->name, command->operands);
        FOR_EACH_PUBLIC_OPTION(spec) {
            if (spec->users & command->takes)
                printf("|--%s%s", spec->name, *spec->form ? "=" : "");
        }
        puts("' ;;");
        names = formatted("%s%s|", names, command->name);
    }
    printf("    esac\n    commands='%shelp'\n}\n", names);
}

/* Readline cuts words at =, so the script splits the line itself. Lists are separated by |,
 * as in the forms of the option table. */
static const char completion_script[] =
    "\n"
    "_dustpan_offer() {\n"
    "    [[ $1 == -f ]] && compopt -o filenames 2>/dev/null\n"
    "    mapfile -t COMPREPLY < <(IFS='|' compgen \"$@\" -- \"$current\")\n"
    "    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null\n"
    "    return 0\n"
    "}\n"
    "\n"
    "_dustpan() {\n"
    "    local words commands operands='' flags='' at\n"
    "    read -ra words <<< \"${COMP_LINE:0:COMP_POINT}.\"\n"
    "    local last=$((${#words[@]} - 1)) current=${words[-1]%.}\n"
    "    _dustpan_describe \"${words[1]}\"\n"
    "    if ((last == 1)) || [[ ${words[1]} == help ]]; then\n"
    "        _dustpan_offer -W \"$commands|--version\"\n"
    "        return\n"
    "    fi\n"
    "    for ((at = 2; at < last; at++)); do\n"
    "        if [[ -n $flags && ${words[at]} == -- ]]; then\n"
    "            flags=''\n"
    "        elif [[ \"$flags|\" == *\"|${words[at]}=|\"* ]]; then\n"
    "            ((++at == last)) && _dustpan_offer_values \"${words[at - 1]}\" && return\n"
    "        elif [[ $operands == *PROGRAM* && (-z $flags || ${words[at]} != -*) ]]; then\n"
    "            _dustpan_offer -f\n"
    "            return\n"
    "        fi\n"
    "    done\n"
    "    case ${flags:+$current}:$operands in\n"
    "    --*=*) current=${current#*=}; _dustpan_offer_values \"${words[-1]%%=*}\" ;;\n"
    "    -*) _dustpan_offer -W \"$flags\" ;;\n"
    "    *PROGRAM*) compopt -o filenames 2>/dev/null; _dustpan_offer -c ;;\n"
    "    *PID) _dustpan_offer -W \"$(cd /proc && printf '%s|' [0-9]*)\" ;;\n"
    "    *FILE...) _dustpan_offer -f ;;\n"
    "    esac\n"
    "}\n"
    "\n"
    "complete -F _dustpan dustpan\n";

void help_print_completion(void)
{
    print_completion_tables();
    fputs(completion_script, stdout);
}
