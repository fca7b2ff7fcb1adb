/* Suppression files: LeakSanitizer's lines and Valgrind's entries, in any mix. */
#pragma once

#include "cli/common.h"

enum pattern_kind {
    PATTERN_ANYTHING, /* leak: a function, file or module */
    PATTERN_FUNCTION, /* fun: */
    PATTERN_MODULE,   /* obj: */
    PATTERN_SOURCE,   /* src: */
    PATTERN_FRAMES,   /* ...: any number of frames */
};

struct pattern {
    enum pattern_kind kind;
    const char *glob;      /* for fnmatch() */
    const char *literal;   /* if it has no wildcard: the text to equal, or for leak: to contain */
    int8_t fits_allocator; /* 0 until that is known; then 1 or -1 */
    bool has_number;
    uint64_t number; /* a module's offset, or a source line */
};

/* A LeakSanitizer rule is one pattern that any frame may match. A Valgrind rule's patterns match
 * from the innermost frame outwards. */
struct rule {
    const char *name;
    const char *file;
    size_t line;
    unsigned kinds; /* a bit for each enum site_kind */
    LIST(struct pattern) patterns;
    bool used;
};

struct rules {
    struct rule *items;
    size_t count;
};

/* Returns NULL, or "FILE:LINE: what is wrong". Changes `text`, which must outlive the rules. */
const char *rules_parse(struct rules *rules, const char *file, char *text);

/* Ends the command if the file is unreadable or malformed. */
void rules_load(struct rules *rules, const char *path);

void rules_print_unused(FILE *out, const struct rules *rules);
