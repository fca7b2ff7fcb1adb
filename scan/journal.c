#include "scan/journal.h"

#include "heap/alias.h"
#include "heap/os/message.h"
#include "scan/assess/study.h"
#include "scan/copy/pin_check.h"
#include "scan/policy/policy.h"
#include "scan/tracking/barrier.h"

#include <string.h>

static struct gc_stats stats;

struct gc_stats gc_stats_read(void)
{
    struct gc_stats now = stats;
    now.heap_bytes = load_relaxed(&heap_usage.bytes);
    now.peak_heap_bytes = load_relaxed(&heap_usage.peak_bytes);
    now.held_bytes = load_relaxed(&heap_usage.held_bytes);
    now.reclaimed_bytes = load_relaxed(&heap_usage.reclaimed_bytes);
    now.copied_bytes = copy_totals.copied_bytes;
    now.relocated_bytes = copy_totals.relocated_bytes;
    now.aliased_bytes = alias_bytes();
    memcpy(now.pinned_bytes, copy_totals.pinned_bytes, sizeof now.pinned_bytes);
    now.live_bytes = policy_live_bytes();
    now.no_tracking_reason =
        gc_settings.tracking == TRACK_NEVER ? "it is turned off" : barrier_lack();
    return now;
}

void journal_pauses(const struct outcome *outcome)
{
    stats.pause_total += outcome->pause_total;
    stats.pause_max = size_max(stats.pause_max, outcome->pause_longest);
    stats.write_tracking |= outcome->tracked;
    if (gc_settings.assessing)
        histogram_add(&study.pauses, outcome->pause_longest);
}

static void publish(struct gc_event event, const struct outcome *outcome)
{
    journal_pauses(outcome);
    event.number = stats.minor + stats.major + stats.skipped;
    event.pause = outcome->pause_longest;
    event.tracking = outcome->tracked ? "on" : barrier_lack() ? "unavailable" : "off";
    event.held_bytes = load_relaxed(&heap_usage.held_bytes);
    if (gc_settings.on_event)
        gc_settings.on_event(&event);
}

void journal_collection(struct gc_event event, const struct outcome *outcome)
{
    if (event.skip_reason) {
        if (!stats.skipped++)
            message_print("not collecting: %s", event.skip_reason);
        stats.skip_reason = event.skip_reason;
        event.kind = "skipped";
        event.bytes_after = event.bytes_before;
    } else {
        ++*(outcome->minor ? &stats.minor : &stats.major);
        event.kind = outcome->minor ? "minor" : outcome->overlapped ? "concurrent" : "major";
        event.bytes_after = policy_live_bytes() + load_relaxed(&heap_usage.held_bytes);
    }
    publish(event, outcome);
}

void journal_stop(const char *cause, const char *kind, uint64_t pause, size_t bytes_before)
{
    struct gc_event event = {.cause = cause,
                             .kind = kind,
                             .bytes_before = bytes_before,
                             .bytes_after = load_relaxed(&heap_usage.bytes)};
    publish(event, &(struct outcome){.pause_total = pause, .pause_longest = pause});
}

void journal_after_fork(void)
{
    stats = (struct gc_stats){0};
    heap_usage.reclaimed_bytes = 0;
    heap_usage.peak_bytes = heap_usage.bytes;
}
