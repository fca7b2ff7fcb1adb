/* The bash completion script, made from the tables of commands and options. */
#include "cli/help.h"

#include <ctype.h>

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
