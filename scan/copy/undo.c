#include "scan/copy/undo.h"

#include "heap/alias.h"
#include "heap/filing.h"
#include "scan/copy/pin_check.h"
#include "scan/journal.h"
#include "scan/settings.h"
#include "scan/threads/stop.h"

enum { POLITE_TRIES = 2, MOST_TRIES = 4 };

struct undoing {
    struct range rest;
    unsigned failures; /* in a row */
    bool held_others;
};

/* The stop holds the pool's lock, so a span that has become empty cannot be released. */
void review_in_stop(struct span *span)
{
    heap_settings.spans_frozen = true;
    filing_review(span);
    heap_settings.spans_frozen = false;
}

bool undo_span(struct span *span)
{
    if (!alias_undo(span))
        return false;
    review_in_stop(span);
    return true;
}

static struct range from_first_alias(struct range range)
{
    range = range_overlap(range, heap_addresses());
    if (!alias_bytes() || range_is_empty(range))
        return (struct range){0};
    range.start = align_down(range.start, UNIT_BYTES);
    while (range.start < range.end && !is_aliased(range.start))
        range.start += UNIT_BYTES;
    return range.start < range.end ? range : (struct range){0};
}

bool undo_is_needed(struct range range)
{
    return !range_is_empty(from_first_alias(range));
}

static void note_aliased(struct span *span, void *uses_alias)
{
    *(bool *)uses_alias |= span->aliased;
}

/* The kernel could write between the copy and the new mapping, and a wait on a shared futex would
 * be left on the old page. Such calls are taken out of the kernel, and resume afterwards. */
static bool recall_calls_on_aliases(struct undoing *undoing)
{
    for (struct thread *thread = threads; thread; thread = thread->next) {
        if (thread->state != THREAD_HELD)
            continue;
        bool uses_alias = false;
        pin_check_visit_call(thread, note_aliased, &uses_alias);
        if (uses_alias)
            thread_recall(thread);
        undoing->held_others = true;
    }
    return threads_await_recall();
}

static void undo_until(struct undoing *undoing, uint64_t deadline)
{
    alias_close();
    while (!range_is_empty(undoing->rest = from_first_alias(undoing->rest))) {
        if (!undo_span(&SPAN_TABLE[heap_unit_of(undoing->rest.start)]))
            return;
        undoing->failures = 0;
        if (clock_now() > deadline)
            return;
    }
}

/* Sharing the pages is certain harm, and a thread that will not stop is most likely asleep. Waiting
 * for it again in every slice would take minutes, so the rest is then done at once. */
static void run_slice(void *argument)
{
    struct undoing *undoing = argument;
    bool insist = undoing->failures > POLITE_TRIES;
    uint64_t began = clock_now();
    size_t before = load_relaxed(&heap_usage.bytes);
    struct stopped_world world;
    if (world_hold(&world, insist))
        return;
    if (recall_calls_on_aliases(undoing) || insist) {
        /* Where stopping alone takes most of the goal, short slices would only repeat that. */
        uint64_t deadline = size_max(slice_deadline(began), 2 * clock_now() - began);
        undo_until(undoing, insist ? FOREVER : deadline);
    }
    world_release(&world);
    journal_stop("remapping", "unalias", clock_now() - began, before);
}

bool undo_aliases(struct range range)
{
    struct undoing undoing = {.rest = range};
    while (undo_is_needed(undoing.rest)) {
        if (undoing.failures++ == MOST_TRIES)
            return false;
        if (undoing.held_others)
            futex_wait(&(uint32_t){0}, 0, gc_settings.pause_goal / 8);
        world_enter(run_slice, &undoing);
    }
    return true;
}
