#include "preload/report/timeline.h"

#include "heap/os/clock.h"
#include "preload/report/writer.h"

enum { ENTRY_LIMIT = 512 };

/* The collections of one slot of time: when the heap was largest, and which pause was longest. */
struct entry {
    uint64_t count;
    struct {
        uint64_t time;
        size_t before, after, held, young, survivor, old;
    } peak;
    struct {
        uint64_t pause;
        const char *kind;
    } longest;
};

static struct entry entries[ENTRY_LIMIT] BULKY;
static size_t entry_count;
static uint64_t origin;
/* A slot lasts 2^slot_shift ns. Slots only ever join in pairs, so no entry straddles two. */
static unsigned slot_shift;

void timeline_start(void)
{
    origin = origin ?: clock_now();
}

void timeline_after_fork(void)
{
    origin = clock_now();
    entry_count = 0;
    slot_shift = 0;
}

uint64_t timeline_elapsed(void)
{
    return clock_now() - origin;
}

static void append(struct entry entry)
{
    struct entry *last = entry_count ? &entries[entry_count - 1] : NULL;
    if (!last || last->peak.time >> slot_shift != entry.peak.time >> slot_shift) {
        entries[entry_count++] = entry;
        return;
    }
    last->count += entry.count;
    if (entry.peak.before > last->peak.before)
        last->peak = entry.peak;
    if (entry.longest.pause > last->longest.pause)
        last->longest = entry.longest;
}

static void widen_slots(void)
{
    size_t count = entry_count;
    slot_shift++;
    entry_count = 0;
    for (size_t index = 0; index < count; index++)
        append(entries[index]);
}

void timeline_add(const struct gc_event *event)
{
    timeline_start();
    while (entry_count == ENTRY_LIMIT)
        widen_slots();
    append((struct entry){
        .count = 1,
        .peak = {timeline_elapsed(), event->bytes_before, event->bytes_after, event->held_bytes,
                 event->young_bytes, event->survivor_bytes, event->old_bytes},
        .longest = {event->pause, event->kind},
    });
}

void timeline_write(void)
{
    writer_format(",\n\"timeline\": [");
    for (const struct entry *entry = entries; entry < entries + entry_count; entry++) {
        writer_format("%s\n {\"count\": %lu, \"kind\": \"%s\"", entry > entries ? "," : "",
                      entry->count, entry->longest.kind);
        writer_milliseconds("time_ms", entry->peak.time);
        writer_milliseconds("pause_ms", entry->longest.pause);
        writer_format(", \"before\": %zu, \"after\": %zu, \"held\": %zu, \"young\": %zu, "
                      "\"survivor\": %zu, \"old\": %zu}",
                      entry->peak.before, entry->peak.after, entry->peak.held, entry->peak.young,
                      entry->peak.survivor, entry->peak.old);
    }
    writer_format("]");
}
