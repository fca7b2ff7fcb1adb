#include "preload/report/record.h"

#include "heap/os/clock.h"
#include "preload/options/options.h"
#include "preload/options/startup.h"
#include "preload/report/protocol.h"
#include "preload/report/record_assessment.h"
#include "preload/report/record_sites.h"
#include "preload/report/timeline.h"
#include "preload/report/writer.h"
#include "preload/sites/stacks.h"
#include "scan/stats.h"

#include <limits.h>
#include <string.h>
#include <sys/auxv.h>

static char command[8 * KIB] BULKY; /* the arguments, each terminated; a longer list is cut */
static size_t command_bytes;
static char program[NAME_MAX + 1];

void record_start(void)
{
    struct text text = TEXT_IN(command);
    for (char **argument = startup_arguments(); *argument; argument++)
        text_append(&text, *argument, strlen(*argument) + 1);
    command_bytes = text.length;
    const char *path = (const char *)getauxval(AT_EXECFN);
    text = TEXT_IN(program);
    text_format(&text, "%s", path ? basename(path) : "");
}

const char *record_program(void)
{
    return program;
}

static void write_gc(void)
{
    struct gc_stats stats = gc_stats_read();
    writer_format(",\n\"gc\": {\"minor\": %lu, \"major\": %lu, \"skipped\": %lu", stats.minor,
                  stats.major, stats.skipped);
    writer_milliseconds("elapsed_ms", timeline_elapsed());
    writer_milliseconds("pause_max_ms", stats.pause_max);
    writer_milliseconds("pause_total_ms", stats.pause_total);
    writer_format(",\n \"heap_bytes\": %zu, \"peak_heap_bytes\": %zu, \"live_bytes\": %zu, "
                  "\"held_bytes\": %zu,\n \"reclaimed_bytes\": %zu, \"copied_bytes\": %zu, "
                  "\"relocated_bytes\": %zu,\n \"write_tracking\": %s, \"no_tracking_reason\": ",
                  stats.heap_bytes, stats.peak_heap_bytes, stats.live_bytes, stats.held_bytes,
                  stats.reclaimed_bytes, stats.copied_bytes, stats.relocated_bytes,
                  stats.write_tracking ? "true" : "false");
    writer_string(stats.no_tracking_reason);
    writer_format(", \"skip_reason\": ");
    writer_string(stats.skip_reason);
    writer_format(",\n \"aliased_bytes\": %zu, \"pinned_bytes\": {", stats.aliased_bytes);
    for (size_t reason = 1; reason < REFUSAL_COUNT; reason++)
        writer_format("%s\"%s\": %zu", reason > 1 ? ", " : "", refusal_name(reason),
                      stats.pinned_bytes[reason]);
    writer_format("}}");
}

static void write_process(const struct record *record)
{
    struct timespec now = {0};
    sys(SYS_clock_gettime, CLOCK_REALTIME, &now);
    writer_format("\"mode\": \"%s\", \"pid\": %ld, \"event\": \"%s\", \"signal\": %d, "
                  "\"time\": %ld.%03ld,\n\"program\": ",
                  (const char *[]){"run", "leaks", "assess"}[options.mode], sys(SYS_getpid),
                  record->event, record->signal, now.tv_sec, now.tv_nsec / (long)MILLISECOND);
    writer_string(program);
    writer_format(", \"command\": [");
    for (size_t at = 0; at < command_bytes; at += strlen(command + at) + 1) {
        writer_format("%s", at ? ", " : "");
        writer_string(command + at);
    }
    writer_format("]");
}

static void write_total(const char *key, struct amount amount, bool known)
{
    if (known)
        writer_format(",\n \"%s\": {\"bytes\": %zu, \"blocks\": %zu}", key, amount.bytes,
                      amount.blocks);
    else
        writer_format(",\n \"%s\": null", key);
}

long record_write(const struct record *record, int fd, uint64_t token)
{
    const struct survey *survey = record->survey;
    bool spelled_out = token == 0 && !record->compact;
    writer_begin(fd, token);
    writer_format("{\"schema\": %d, ", REPORT_SCHEMA);
    write_process(record);
    write_gc();
    timeline_write();
    if (options.mode == MODE_ASSESS)
        record_assessment_write(survey, spelled_out);
    writer_format(",\n\"leaks\": {\"checked\": %s, \"sampled\": %s, \"reason\": ",
                  survey->unchecked_reason ? "false" : "true",
                  options.mode == MODE_RUN ? "true" : "false");
    writer_string(survey->unchecked_reason);
    writer_format(", \"recursion_folded\": %s", stacks_are_folded() ? "true" : "false");
    /* A script that looks for zero must not find it where a check was due and did not run. */
    bool known = !survey->unchecked_reason || options.mode == MODE_RUN;
    for (size_t kind = 0; kind < SITE_FIRST_ASSESSED; kind++)
        write_total(site_kind_names[kind], survey->totals[kind], known);
    record_sites_write(survey, spelled_out, token == 0);
    writer_format("}}\n");
    return writer_end();
}
