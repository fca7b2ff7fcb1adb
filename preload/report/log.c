#include "preload/report/log.h"

#include "heap/os/clock.h"
#include "heap/os/text.h"
#include "preload/options/options.h"
#include "preload/report/output_file.h"

static struct output_file file;
static uint64_t started_at;

void log_start(bool fresh)
{
    output_file_start(&file, options.log);
    if (!file.pattern)
        return;
    started_at = clock_now();
    if (fresh)
        output_file_empty(&file);
    else if (options.owner == (uint64_t)sys(SYS_getpid))
        output_file_get(&file);
}

static void append_words(struct text *text, const char *key, const char *words)
{
    if (!words)
        return;
    text_format(text, " %s=", key);
    for (; *words; words++)
        text_format(text, "%c", *words == ' ' ? '_' : *words);
}

void log_collection(const struct gc_event *event)
{
    int fd = output_file_get(&file);
    if (fd < 0)
        return;
    char line[512];
    struct text text = TEXT_IN(line);
    uint64_t elapsed = clock_now() - started_at;
    text_format(&text, "gc=%lu time=%lu.%03lu cause=%s kind=%s pause_ms=%lu.%03lu tracking=%s",
                event->number, elapsed / SECOND, elapsed % SECOND / MILLISECOND, event->cause,
                event->kind, event->pause / MILLISECOND, event->pause % MILLISECOND / MICROSECOND,
                event->tracking);
    text_format(&text, " before=%zu after=%zu held=%zu young=%zu survivor=%zu old=%zu",
                event->bytes_before, event->bytes_after, event->held_bytes, event->young_bytes,
                event->survivor_bytes, event->old_bytes);
    append_words(&text, "reason", event->skip_reason);
    append_words(&text, "no_tracking_reason", gc_stats_read().no_tracking_reason);
    line[text.length] = '\n';
    output_file_check(&file, sys_write_all(fd, line, text.length + 1));
}

void log_before_confinement(void)
{
    file.confined = true;
    output_file_get(&file);
}

void log_around_exec(bool before)
{
    output_file_bequeath(&file, before);
}

void log_after_fork(void)
{
    output_file_after_fork(&file);
}
