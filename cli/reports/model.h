/* Reports in memory. */
#pragma once

#include "cli/common.h"
#include "preload/report/protocol.h"

#include <jansson.h>

/* Any string may be NULL. Frames are interned, so equal ones are the same object. */
struct frame {
    const char *function;
    const char *symbol; /* as the linker knows it, where that differs */
    const char *file;
    const char *module;
    const char *build_id;
    uint64_t offset;
    unsigned line;
    bool inlined;  /* into the next frame, which has the same offset */
    size_t number; /* counts the interned frames, from 0 */
};

const struct frame *frame_intern(struct frame frame);
size_t frame_count(void);

/* Innermost first. */
struct stack {
    const struct frame **items;
    size_t count;
};

int stack_compare(struct stack a, struct stack b);

struct amount {
    int64_t bytes;
    int64_t blocks;
};

void amount_add(struct amount *sum, struct amount more);
void amount_subtract(struct amount *sum, struct amount less);

/* What keeps a reachable site's blocks: a root, then the sites of the blocks between. */
struct chain {
    const char *root_kind;
    const char *root_name;
    const char *root_module;
    int64_t thread;
    LIST(struct stack) through;
};

struct site {
    enum site_kind kind;
    struct amount amount;
    struct stack stack;
    struct stack lost_with;    /* for an indirect leak, the direct one, if there is just one */
    const struct chain *chain; /* or NULL */
    const char *evidence;      /* for a hidden block, what the program did to it; else NULL */
    struct stack revealed_by;  /* where it did that, or freed a block again */
    const char *program;
    int64_t pid; /* 0 if it stands for several processes */
};

typedef LIST(struct site) site_list;

struct process {
    int64_t pid;
    const char *program;
    const char *unchecked_reason; /* NULL if a leak check ran */
    bool sampled;
    bool recursion_folded;
    struct amount reachable;
    json_t *facts;      /* mode, command, event, gc and so on, as they were read */
    json_t *assessment; /* its own verdict and figures, without the sites; or NULL */
};

bool process_event_is(const struct process *process, const char *event);

/* What holds for one launch of `dustpan assess` as a whole. Any may be NULL. */
struct launch {
    const char *command; /* quoted for a shell */
    const char *policy;  /* the policy flags that were given, each after a space */
    json_t *comparison;
    json_t *recommendation; /* as it was saved */
};

struct report {
    LIST(struct process) processes; /* the launched one first */
    site_list sites;
    site_list findings; /* the sites of an assessment */
    struct launch launch;
    struct amount suppressed;
    struct amount in_baseline;
};

struct amount report_total(const struct report *report, enum site_kind kind);
struct amount report_leaked(const struct report *report); /* direct and indirect */
size_t report_checked_count(const struct report *report);

/* Joins sites of one program, kind and stack, drops empty ones, and sorts the largest first. */
void report_merge_sites(struct report *report);

/* The part about one process, or about all others. */
struct report report_select(const struct report *report, int64_t pid, bool others);

/* Keeps the processes whose name matches one of the shell patterns. */
void report_keep_programs(struct report *report, const char *const *patterns, size_t count);
