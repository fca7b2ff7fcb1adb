/* The tables of commands and options, as help and as reference pages. */
#pragma once

#include "cli/arguments.h"

#define FOR_EACH_PUBLIC_OPTION(spec)                                                             \
    for (const struct option_spec *spec = option_specs; spec < option_specs + option_spec_count; \
         (spec)++)                                                                               \
        if (!((spec)->users & INTERNAL))

void help_print_overview(FILE *out);
void help_print_command(const struct command *command);

/* The table in docs/options.md. */
void help_print_markdown(void);

/* The commands and options of the manual page. */
void help_print_manual(void);

/* A script for bash's programmable completion. */
void help_print_completion(void);
