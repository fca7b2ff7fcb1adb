#include "scan/copy/compaction.h"

#include "heap/alias.h"
#include "heap/filing.h"
#include "heap/os/clock.h"
#include "heap/os/message.h"
#include "heap/os/proc.h"
#include "heap/sweep.h"
#include "heap/unit_pool.h"
#include "scan/copy/pin_check.h"
#include "scan/copy/undo.h"
#include "scan/journal.h"
#include "scan/roots/mappings.h"
#include "scan/settings.h"

#define LASTING_TIME (400 * MILLISECOND)
#define FIRST_FORK_BACKOFF SECOND
#define LONGEST_FORK_BACKOFF (600 * SECOND)
#define UNIT_PAGES (UNIT_BYTES / PAGE_BYTES)
/* The first pass takes spans that are at most 1/16 full, and the last those at most 1/2. */
enum { FIRST_PASS_SHIFT = 4, DEFAULT_MAP_LIMIT = 65530, STRESS_MAPPINGS = 1024 };

static struct episode {
    bool running;
    bool planned;
    unsigned shift;
    struct span *cursor;
    size_t mapping_limit; /* on alias_mapping_count() and `islands` together */
    size_t islands;       /* runs of aliased spans, each of which cuts a mapping in two; may wrap */
} episode;

/* Of sparse spans. */
struct sparseness {
    size_t bytes;
    size_t used_bytes;
};

static bool disabled;
static struct sparseness watched; /* when the wait for an episode began; 0 if there is none */
static size_t tolerated_bytes;    /* what the last episode left sparse */
static uint64_t not_before;
static uint64_t fork_backoff = FIRST_FORK_BACKOFF;

bool compaction_may_pay(void)
{
    size_t sparse = load_relaxed(&heap_usage.sparse_bytes);
    if (sparse < load_relaxed(&tolerated_bytes))
        store_relaxed(&tolerated_bytes, sparse);
    size_t large = size_max(COMPACTION_LEAST_BYTES, load_relaxed(&heap_usage.bytes) / 8);
    return sparse >= load_relaxed(&tolerated_bytes) + large &&
           gc_settings.copying == COPYING_ALIAS && !load_relaxed(&disabled);
}

static size_t count_other_mappings(void)
{
    size_t count = 0;
    for (size_t at = 0; at < mappings.count; at++)
        count += !is_aliased(mappings.items[at].range.start);
    return count;
}

/* Each tile costs a mapping, so a large job takes larger tiles, which pack less tightly. The
 * program keeps a third of the mappings that it may have, and a little is left for the sections. */
static void plan_episode(void)
{
    size_t limit = proc_number_after(proc_open("sys/vm/max_map_count"), "", DEFAULT_MAP_LIMIT);
    limit = mappings_read() ? size_minus(limit / 3 * 2 - limit / 128, count_other_mappings()) : 0;
    episode.mapping_limit = gc_settings.copy_stress ? size_min(limit, STRESS_MAPPINGS) : limit;
    size_t wanted = 0;
    size_t room = size_minus(limit, alias_mapping_count());
    FOR_EACH_SPAN(span)
        if (span_is_sparse(span) && span_may_be_copied(span)) {
            wanted += UNIT_PAGES;
            room += span->aliased ? UNIT_PAGES / MOST_TILE_PAGES : 0;
        }
    size_t pages = 1;
    while (pages < MOST_TILE_PAGES && wanted / pages > room)
        pages *= 2;
    episode.planned = true;
    alias_open(pages);
}

static size_t count_used(const struct span *span)
{
    return span->slot_count - span_count_free(span);
}

static bool has_stayed_sparse(const struct span *span)
{
    return span_is_sparse(span) && load_relaxed(&span->sparse_since) != heap_usage.sparse_clock;
}

static struct sparseness measure_lasting(void)
{
    struct sparseness lasting = {0};
    FOR_EACH_SPAN(span) {
        struct lock *lock = has_stayed_sparse(span) ? span_lock(span) : NULL;
        if (!lock)
            continue;
        lasting.bytes += span_bytes(span);
        lasting.used_bytes += count_used(span) * span->slot_bytes;
        lock_release(lock);
    }
    return lasting;
}

static bool is_due(const struct span *span)
{
    if (gc_settings.copy_stress && span->state == SPAN_PARTIAL && span->sparse_since != COMPACTED)
        return true;
    return has_stayed_sparse(span) && count_used(span) <= (size_t)span->slot_count >> episode.shift;
}

static size_t islands_made_by(const struct span *span)
{
    return (size_t)1 - is_aliased(span->start - UNIT_BYTES) - is_aliased(span->start + UNIT_BYTES);
}

/* False when the episode can go no further. */
static bool compact(struct span *span)
{
    enum refusal refusal = pin_check_pages(span);
    if (refusal && span->aliased)
        return true;
    if (refusal) {
        copy_totals.pinned_bytes[refusal] += count_used(span) * span->slot_bytes;
        filing_note_compacted(span);
        return true;
    }
    if (span_may_be_copied(span) &&
        alias_mapping_count() + episode.islands + UNIT_PAGES >= episode.mapping_limit)
        return !gc_settings.copy_stress;
    if (span->aliased) {
        if (!undo_span(span))
            return false;
        episode.islands -= islands_made_by(span);
    }
    bool granted = alias_span(span, &copy_totals.copied_bytes);
    filing_note_compacted(span);
    if (span->aliased) {
        episode.islands += islands_made_by(span);
        review_in_stop(span);
    }
    return granted;
}

static bool work_until(uint64_t deadline)
{
    for (; episode.shift > 0; episode.shift--)
        while ((episode.cursor = span_next(episode.cursor))) {
            if (!is_due(episode.cursor))
                continue;
            if (!compact(episode.cursor))
                return false;
            if (clock_now() > deadline)
                return true;
        }
    return false;
}

static void run_slice(void *unused)
{
    (void)unused;
    uint64_t began = clock_now();
    size_t before = load_relaxed(&heap_usage.bytes);
    struct stopped_world world;
    if (world_hold(&world, false)) {
        episode.running = false;
        return;
    }
    if (!episode.planned)
        plan_episode();
    episode.running = pin_check_begin(&world) && work_until(slice_deadline(began));
    if (!episode.running)
        alias_close();
    world_release(&world);
    journal_stop("fragmentation", "alias", clock_now() - began, before);
}

static void continue_episode(void)
{
    if (!episode.running)
        episode = (struct episode){.running = true,
                                   .shift = gc_settings.copy_stress ? 1 : FIRST_PASS_SHIFT};
    if (!world_enter(run_slice, NULL))
        episode.running = false;
}

/* Spans that become sparse from now on have not lasted. */
static void begin_waiting(uint64_t now)
{
    store_relaxed(&heap_usage.sparse_clock, heap_usage.sparse_clock % (COMPACTED - 1) + 1);
    not_before = size_max(not_before, now + LASTING_TIME);
    watched = measure_lasting();
}

/* Room that the program is filling again is no waste, and spans that it is still emptying will
 * pack better later. */
static bool is_still_changing(void)
{
    struct sparseness lasting = measure_lasting();
    return lasting.bytes < watched.bytes / 8 * 7 || lasting.used_bytes < watched.used_bytes / 8 * 7;
}

uint64_t compaction_tick(void)
{
    uint64_t now = clock_now();
    if (!episode.running && !compaction_may_pay())
        return watched.bytes = 0;
    if (!episode.running && (!watched.bytes || (now >= not_before && is_still_changing())))
        begin_waiting(now);
    if (now < not_before)
        return not_before - now;
    watched.bytes = 0;
    continue_episode();
    if (episode.running)
        return gc_settings.pause_goal / 2 + 1;
    unit_pool_purge(SIZE_MAX);
    store_relaxed(&tolerated_bytes, measure_lasting().bytes);
    return compaction_may_pay();
}

void compaction_force(void)
{
    if (disabled || gc_settings.copying != COPYING_ALIAS)
        return;
    if (alias_mapping_count() > STRESS_MAPPINGS / 4 * 3)
        compaction_undo(heap_addresses());
    continue_episode();
}

void compaction_undo(struct range range)
{
    if (!undo_is_needed(range))
        return;
    episode.running = false;
    static bool warned;
    if (undo_aliases(range) || warned)
        return;
    warned = true;
    message_print("the kernel refused to undo page aliases: a forked child would lack those pages, "
                  "and changes to them would reach other blocks; run with copy=off");
}

void compaction_before_fork(void)
{
    if (alias_bytes())
        fork_backoff = size_min(2 * fork_backoff, LONGEST_FORK_BACKOFF);
    compaction_undo(heap_addresses());
    alias_close();
    episode.running = false;
    watched.bytes = 0;
    not_before = clock_now() + fork_backoff / 2;
}

void compaction_after_fork(void)
{
    copy_totals = (struct copy_totals){0};
    tolerated_bytes = heap_usage.sparse_bytes;
    /* The shared pages have not come along. */
    disabled |= alias_bytes() > 0;
}

void compaction_disable(void)
{
    store_relaxed(&disabled, true);
    episode.running = false;
    compaction_undo(heap_addresses());
    alias_close();
}
