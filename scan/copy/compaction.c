#include "scan/copy/compaction.h"

#include "heap/alias.h"
#include "heap/os/clock.h"
#include "heap/os/proc.h"
#include "heap/unit_pool.h"
#include "scan/copy/pin_check.h"
#include "scan/cycle.h"
#include "scan/roots/mappings.h"
#include "scan/threads/stop.h"

#define LASTING_TIME (400 * MILLISECOND)
#define FIRST_FORK_BACKOFF SECOND
#define LONGEST_FORK_BACKOFF (600 * SECOND)
/* The first pass takes spans that are at most 1/16 full, and the last those at most 1/2. */
enum { FIRST_PASS_SHIFT = 4, DEFAULT_MAP_LIMIT = 65530, STRESS_MAPPINGS = 1024, UNDO_TRIES = 4 };
#define UNIT_PAGES (UNIT_BYTES / PAGE_BYTES)

static struct episode {
    bool running;
    bool planned;
    unsigned shift;
    struct span *cursor;
    size_t mappings_left;
    size_t mappings_per_span;
} episode;

static bool disabled;
static size_t watched_bytes;   /* sparse when the wait for an episode began; 0 if there is none */
static size_t tolerated_bytes; /* what the last episode left sparse */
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

/* Each tile costs a mapping, so a large job takes larger tiles, which pack less tightly. The
 * program keeps at least a third of the mappings that it may have. */
static void plan_episode(void)
{
    size_t limit = proc_number_after(proc_open("sys/vm/max_map_count"), "", DEFAULT_MAP_LIMIT);
    episode.mappings_left = mappings_read() ? size_minus(limit / 3 * 2, mappings.count) : 0;
    size_t pages = 1;
    size_t spans = heap_usage.sparse_bytes / UNIT_BYTES;
    if (gc_settings.copy_stress)
        episode.mappings_left = size_min(episode.mappings_left,
                                         size_minus(STRESS_MAPPINGS, alias_bytes() / PAGE_BYTES));
    else
        while (pages < MOST_TILE_PAGES / 2 && spans * (UNIT_PAGES / pages) > episode.mappings_left)
            pages *= 2;
    episode.mappings_per_span = UNIT_PAGES / pages;
    episode.planned = true;
    alias_open(pages);
}

static bool has_stayed_sparse(const struct span *span)
{
    return span_is_sparse(span) && load_relaxed(&span->sparse_since) != heap_usage.sparse_clock;
}

static size_t count_lasting_bytes(void)
{
    size_t bytes = 0;
    FOR_EACH_SPAN(span)
        bytes += has_stayed_sparse(span) ? span_bytes(span) : 0;
    return bytes;
}

static bool is_due(const struct span *span)
{
    if (span->state != SPAN_PARTIAL)
        return false;
    size_t used = span->slot_count - span_count_free(span);
    return (gc_settings.copy_stress && span->sparse_since != COMPACTED) ||
           (has_stayed_sparse(span) && used <= (size_t)span->slot_count >> episode.shift);
}

/* False when the episode can go no further. */
static bool compact(struct span *span)
{
    enum refusal refusal = pin_check_pages(span);
    if (refusal) {
        copy_totals.pinned_bytes[refusal] +=
            (span->slot_count - span_count_free(span)) * span->slot_bytes;
        local_heap_note_compacted(span);
        return true;
    }
    if (episode.mappings_left < episode.mappings_per_span)
        return false;
    bool granted = alias_span(span, &copy_totals.copied_bytes);
    episode.mappings_left -= span->aliased ? episode.mappings_per_span : 0;
    local_heap_note_compacted(span);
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
    episode.running =
        pin_check_begin(&world) &&
        work_until(gc_settings.copy_stress ? FOREVER : began + gc_settings.pause_goal / 4 * 3);
    if (!episode.running)
        alias_close();
    world_release(&world);
    cycle_note_pause("fragmentation", "alias", clock_now() - began, before);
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
    watched_bytes = load_relaxed(&heap_usage.sparse_bytes);
}

uint64_t compaction_tick(void)
{
    uint64_t now = clock_now();
    if (!episode.running && !compaction_may_pay())
        return watched_bytes = 0;
    /* Room that the program is filling again, or emptying altogether, is no waste. */
    if (!episode.running &&
        (!watched_bytes || (now >= not_before && count_lasting_bytes() < watched_bytes / 8 * 7)))
        begin_waiting(now);
    if (now < not_before)
        return not_before - now;
    watched_bytes = 0;
    continue_episode();
    if (episode.running)
        return gc_settings.pause_goal / 2 + 1;
    unit_pool_purge(SIZE_MAX);
    store_relaxed(&tolerated_bytes, count_lasting_bytes());
    return compaction_may_pay();
}

void compaction_force(void)
{
    if (disabled || gc_settings.copying != COPYING_ALIAS)
        return;
    if (alias_bytes() / PAGE_BYTES > STRESS_MAPPINGS - UNIT_PAGES)
        compaction_undo(heap_addresses());
    continue_episode();
}

/* ---- Undoing */

struct undoing {
    struct range range;
    bool insist;
};

static void note_aliased(struct span *span, void *uses_alias)
{
    *(bool *)uses_alias |= span->aliased;
}

/* The kernel could write between the copy and the new mapping, and a wait on a shared futex would
 * be left on the old page. Such calls are taken out of the kernel, and resume afterwards. */
static bool recall_calls_on_aliases(void)
{
    for (struct thread *thread = threads; thread; thread = thread->next) {
        bool uses_alias = false;
        if (thread->state == THREAD_HELD)
            pin_check_visit_call(thread, note_aliased, &uses_alias);
        if (uses_alias)
            thread_recall(thread);
    }
    return threads_await_recall();
}

static void undo_range(struct range range)
{
    alias_close();
    for (uintptr_t at = align_down(range.start, UNIT_BYTES); at < range.end; at += UNIT_BYTES) {
        struct span *span = &SPAN_TABLE[heap_unit_of(at)];
        if (HEAD_TABLE[heap_unit_of(at)] && span->extent && span->aliased && alias_undo(span))
            local_heap_review(span);
    }
}

static void undo_stopped(void *argument)
{
    struct undoing *undoing = argument;
    uint64_t began = clock_now();
    size_t before = load_relaxed(&heap_usage.bytes);
    struct stopped_world world;
    if (world_hold(&world, undoing->insist))
        return;
    if (recall_calls_on_aliases() || undoing->insist)
        undo_range(undoing->range);
    world_release(&world);
    cycle_note_pause("remapping", "unalias", clock_now() - began, before);
}

static bool has_alias(struct range range)
{
    for (uintptr_t at = align_down(range.start, UNIT_BYTES); at < range.end && alias_bytes();
         at += UNIT_BYTES)
        if (load_relaxed(&HEAD_TABLE[heap_unit_of(at)]) &&
            load_relaxed(&SPAN_TABLE[heap_unit_of(at)].aliased))
            return true;
    return false;
}

/* Sharing the pages is certain harm, and a thread that will not stop is most likely asleep. */
void compaction_undo(struct range range)
{
    struct undoing undoing = {range_overlap(range, heap_addresses()), false};
    for (int tries = 1; tries <= UNDO_TRIES && has_alias(undoing.range); tries++) {
        episode.running = false;
        undoing.insist = tries > UNDO_TRIES / 2;
        world_enter(undo_stopped, &undoing);
    }
}

void compaction_before_fork(void)
{
    if (alias_bytes())
        fork_backoff = size_min(2 * fork_backoff, LONGEST_FORK_BACKOFF);
    compaction_undo(heap_addresses());
    alias_close();
    episode.running = false;
    watched_bytes = 0;
    not_before = clock_now() + fork_backoff / 2;
}

void compaction_after_fork(void)
{
    copy_totals = (struct copy_totals){0};
    tolerated_bytes = heap_usage.sparse_bytes;
}

void compaction_disable(void)
{
    store_relaxed(&disabled, true);
    episode.running = false;
    compaction_undo(heap_addresses());
}
