/* The settings of a process. options.def declares them. */
#pragma once

#include "heap/os/base.h"

#define OPTIONS_VARIABLE "DUSTPAN_OPTIONS"
#define OPTIONS_TEXT_LIMIT (32 * KIB)
#define OPTION_LIST_LIMIT 64
#define DEPTH_LIMIT 256

enum { MODE_RUN, MODE_LEAKS, MODE_ASSESS };
enum { FAIL_ON_UNSAFE, FAIL_ON_INCONCLUSIVE };
enum { FREE_HONOR, FREE_IGNORE };
enum { COLLECTOR_AUTO, COLLECTOR_SERIAL, COLLECTOR_PARALLEL, COLLECTOR_CONCURRENT };
enum { TRACKING_AUTO, TRACKING_ON, TRACKING_OFF };
enum { COPY_ALIAS, COPY_RELOCATE, COPY_OFF };
enum { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };

/* At most one is set. Both zero means automatic. */
struct option_share {
    size_t bytes;
    unsigned percent;
};

struct option_list {
    const char *items[OPTION_LIST_LIMIT];
    size_t count;
};

#define OPTION_TYPE_flag bool
#define OPTION_TYPE_choice unsigned
#define OPTION_TYPE_size size_t
#define OPTION_TYPE_size_or_auto size_t /* auto is SIZE_MAX */
#define OPTION_TYPE_share struct option_share
#define OPTION_TYPE_count uint64_t
#define OPTION_TYPE_age unsigned
#define OPTION_TYPE_depth unsigned
#define OPTION_TYPE_status unsigned
#define OPTION_TYPE_milliseconds double /* auto is 0 */
#define OPTION_TYPE_seconds double
#define OPTION_TYPE_percent double
#define OPTION_TYPE_path const char *
#define OPTION_TYPE_names struct option_list

struct options { // NOLINT(clang-analyzer-optin.performance.Padding): the table sets the order
#define OPTION(field, name, kind, form, initial, users, help) OPTION_TYPE_##kind field;
#include "preload/options/options.def"
#undef OPTION
};

extern struct options options;

/* Fills `options` from DUSTPAN_OPTIONS. Needs nothing of libc to have started. A bad setting is
 * reported and skipped, since ending the program would be worse. Under AT_SECURE the environment
 * is not trusted, and the defaults stand. */
void options_load(void);

/* Makes this process the owner of the output files unless an ancestor is, and pins relative paths
 * to the present directory, both for itself and for whatever it executes. True if this made it
 * the owner. */
bool options_claim_outputs(void);
