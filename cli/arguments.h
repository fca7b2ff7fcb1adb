/* The command line: a command, its options and its operands. */
#pragma once

#include "cli/common.h"
#include "preload/options/parse.h"

struct setting {
    const struct option_spec *spec;
    const char *value;
};

struct invocation {
    const struct command *command;
    struct options options;
    LIST(struct setting) settings; /* as they were given */
    char **operands;               /* ends with NULL */
    size_t operand_count;
};

struct command {
    const char *name;
    const char *operands;
    const char *summary;
    unsigned takes; /* FOR_RUN and so on */
    bool launches;  /* options end at the first operand, since the rest is the program's */
    int (*run)(struct invocation *invocation);
};

extern const struct command commands[];
extern const size_t command_count;

/* `arguments` follow the command's name. Ends the command on --help or a bad option. */
struct invocation *arguments_parse(const struct command *command, char **arguments);
