#include "scan/mark/mark.h"

#include "heap/declarations.h"
#include "heap/os/clock.h"
#include "heap/probation.h"
#include "scan/roots/declared.h"
#include "scan/roots/pins.h"
#include "scan/threads/helper.h"

#include <string.h>

/* How much a marker scans between looks at its team, and how many such steps between looks at the
 * clock. */
#define STEP_BYTES (64 * KIB)
enum { STEPS_PER_LOOK = 8, SPINS_BEFORE_SLEEP = 2000, POOL_CAPACITY = 4096 };
/* Starting and ending a helper takes about this long, so a shorter mark goes without. */
#define LONE_TIME (200 * MICROSECOND)
#define SPLIT_BYTES (64 * KIB)

struct marker mark_leader;

/* Helper 0 is the one that leads a concurrent mark, so markers and helpers count from 1. */
static struct marker helper_markers[MOST_HELPERS] BULKY;

/* Markers with work to spare put half of it where idle ones take it.
 */
static struct {
    _Alignas(64) uint32_t idle;
    bool over;
    _Alignas(64) struct lock lock;
    uint32_t members; /* that have joined and not left */
    uint32_t changes; /* idle markers sleep on this */
    uint32_t sleepers;
    size_t count;
    bool holds_words; /* rather than ranges */
    union work pool[POOL_CAPACITY];
} team BULKY;

bool mark_begin(void)
{
    return marker_reset(&mark_leader);
}

void mark_end(void)
{
    marker_rest(&mark_leader);
    for (size_t index = 1; index < MOST_HELPERS; index++)
        marker_rest(&helper_markers[index]);
}

size_t mark_clear_span(struct span *span)
{
    size_t count = 0;
    for (size_t word = 0; word < span_word_count(span); word++) {
        if (!(span->bits[word].marked | span->bits[word].grey))
            continue;
        count += bit_count(span->bits[word].marked);
        store_relaxed(&span->bits[word].marked, 0);
        span->bits[word].grey = 0;
    }
    return count * span->slot_bytes;
}

/* ---- Roots */

static void scan_root(const struct root *root, void *scanned_bytes)
{
    if (scanned_bytes)
        *(size_t *)scanned_bytes += range_bytes(root->range);
    marker_scan(&mark_leader, root->contents, range_bytes(root->range));
}

static void mark_as_root(struct block block, void *context)
{
    (void)context;
    marker_mark_block(&mark_leader, block);
}

static void mark_spared_classes(void)
{
    FOR_EACH_SPAN(span)
        for (size_t word = 0; probation_spares(span->size_class) && word < span_word_count(span);
             word++)
            FOR_EACH_BIT(bit, span_word_allocated(span, word) & ~span->bits[word].marked)
                mark_as_root((struct block){span, word * 64 + bit}, NULL);
}

const char *mark_kernel_roots(const struct stopped_world *world)
{
    return pins_visit_kernel(world, scan_root, NULL);
}

const char *mark_memory_roots(const struct stopped_world *world, size_t *scanned_bytes)
{
    *scanned_bytes = 0;
    roots_visit_threads(world, scan_root, NULL);
    /* Reusing a block that is still protected would fault. */
    world_visit_protected_blocks(world, mark_as_root, NULL);
    if (probation_spares_any())
        mark_spared_classes();
    const char *failure = declared_roots_visit(world, scan_root, NULL);
    return failure ? failure : roots_visit_mappings(world, scan_root, scanned_bytes);
}

void mark_soft_roots(const struct stopped_world *world)
{
    declared_roots_visit_soft(world, scan_root, NULL);
}

/* ---- Sharing work. team.lock guards all of `team`; `idle`, `over` and `count` are also peeked. */

static void announce_change(void)
{
    store_release(&team.changes, team.changes + 1);
    if (team.sleepers)
        futex_wake_all(&team.changes);
}

static bool has_long_range(const struct marker *marker)
{
    return work_count(&marker->ranges) && marker->ranges.head->bytes >= 2 * SPLIT_BYTES;
}

static bool can_share(const struct marker *marker)
{
    return marker_depth(marker) > 2 || has_long_range(marker);
}

static void fill_pool(struct marker *marker)
{
    team.holds_words = !has_long_range(marker) && work_count(&marker->ranges) < 2;
    if (has_long_range(marker)) {
        union work *oldest = marker->ranges.head;
        size_t half = align_down(oldest->bytes / 2, PAGE_BYTES);
        team.pool[0] = (union work){.start = oldest->start + half, .bytes = oldest->bytes - half};
        oldest->bytes = half + GRANULE_BYTES;
        store_relaxed(&team.count, 1);
        return;
    }
    struct work_list *list = team.holds_words ? &marker->words : &marker->ranges;
    size_t count = size_min(work_count(list) / 2, POOL_CAPACITY);
    list->tail -= count;
    memcpy(team.pool, list->tail, count * sizeof *team.pool);
    store_relaxed(&team.count, count);
}

static void share(struct marker *marker)
{
    if (!can_share(marker) || !lock_try(&team.lock))
        return;
    if (team.count == 0)
        fill_pool(marker);
    announce_change();
    lock_release(&team.lock);
}

static void take_from_pool(struct marker *marker, size_t count)
{
    for (size_t at = team.count - count; at < team.count; at++)
        marker_push(marker, team.holds_words ? &marker->words : &marker->ranges, team.pool[at]);
    store_relaxed(&team.count, team.count - count);
}

/* Called and returns with the lock held. */
static void await_change(void)
{
    uint32_t seen = team.changes;
    lock_release(&team.lock);
    for (int spin = 0; spin < SPINS_BEFORE_SLEEP && load_acquire(&team.changes) == seen; spin++)
        __builtin_ia32_pause();
    lock_acquire(&team.lock);
    if (team.changes != seen)
        return;
    team.sleepers++;
    lock_release(&team.lock);
    futex_wait(&team.changes, seen, FOREVER);
    lock_acquire(&team.lock);
    team.sleepers--;
}

/* False once the drain is over, which it is when all members are idle at once. */
static bool find_work(struct marker *marker)
{
    lock_acquire(&team.lock);
    store_relaxed(&team.idle, team.idle + 1);
    while (!team.over && team.count == 0) {
        if (team.idle == team.members) {
            store_relaxed(&team.over, true);
            announce_change();
        } else {
            await_change();
        }
    }
    if (!team.over)
        take_from_pool(marker, (team.count + team.idle - 1) / team.idle);
    store_relaxed(&team.idle, team.idle - 1);
    lock_release(&team.lock);
    return !load_relaxed(&team.over);
}

static struct drain_limits limits;

static bool limits_reached(void)
{
    return (limits.abandon && load_relaxed(limits.abandon)) ||
           (limits.deadline != FOREVER && clock_now() > limits.deadline);
}

static void work_in_team(struct marker *marker)
{
    for (size_t steps = 1; !load_relaxed(&team.over); steps++) {
        if (!marker_depth(marker) && !find_work(marker))
            break;
        marker_step(marker, STEP_BYTES, true);
        if (load_relaxed(&team.idle) && !load_relaxed(&team.count))
            share(marker);
        if (steps % STEPS_PER_LOOK == 0 && limits_reached())
            store_relaxed(&team.over, true);
    }
    lock_acquire(&team.lock);
    team.members--;
    announce_change();
    lock_release(&team.lock);
}

static void help(void *marker)
{
    lock_acquire(&team.lock);
    bool in_time = !load_relaxed(&team.over);
    team.members += in_time;
    lock_release(&team.lock);
    if (in_time)
        work_in_team(marker);
}

static void take_over_from(struct marker *helper)
{
    for (const union work *work = helper->words.head; work < helper->words.tail; work++)
        marker_push(&mark_leader, &mark_leader.words, *work);
    for (const union work *work = helper->ranges.head; work < helper->ranges.tail; work++)
        marker_push(&mark_leader, &mark_leader.ranges, *work);
    mark_leader.marked_bytes += helper->marked_bytes;
    mark_leader.absent_bytes += helper->absent_bytes;
    mark_leader.overflowed |= helper->overflowed;
}

static void drain_in_team(void)
{
    for (size_t index = 1; index < MOST_HELPERS; index++)
        helper_await_exit(index);
    team.lock = (struct lock){0};
    team.over = false;
    team.members = 1;
    size_t started = 1;
    while (started < size_min(limits.threads, MOST_HELPERS) &&
           marker_reset(&helper_markers[started]) &&
           helper_start(started, help, &helper_markers[started]))
        started++;
    work_in_team(&mark_leader);

    lock_acquire(&team.lock);
    while (team.members)
        await_change();
    take_from_pool(&mark_leader, team.count);
    lock_release(&team.lock);
    for (size_t index = 1; index < started; index++)
        take_over_from(&helper_markers[index]);
}

static void drain_queued(void)
{
    uint64_t began = clock_now();
    for (size_t steps = 1; marker_depth(&mark_leader); steps++) {
        marker_step(&mark_leader, STEP_BYTES, false);
        if (steps % STEPS_PER_LOOK)
            continue;
        if (limits_reached())
            return;
        /* A lone list cannot be shared, and atomic marks would only slow it down. */
        if (limits.threads > 1 && clock_now() - began > LONE_TIME && can_share(&mark_leader)) {
            drain_in_team();
            return;
        }
    }
}

static void drain_alone(void)
{
    while (marker_depth(&mark_leader))
        marker_step(&mark_leader, SIZE_MAX, false);
}

/* Finds dropped work again. Each pass gets further, however short the lists. */
static void rescan(void)
{
    mark_leader.overflowed = false;
    FOR_EACH_SPAN(span)
        for (size_t word = 0; word < span_word_count(span); word++) {
            if (span->bits[word].grey)
                marker_push(&mark_leader, &mark_leader.words,
                            (union work){.bits = &span->bits[word], .span = span});
            for (uint64_t slots = span_word_live(span, word) & ~span_word_pointer_free(span, word);
                 slots;) {
                struct range run = span_take_run(span, word, &slots);
                marker_scan(&mark_leader, (void *)run.start, range_bytes(run));
            }
            drain_alone();
        }
}

bool mark_drain(struct drain_limits new_limits)
{
    limits = new_limits;
    drain_queued();
    if (marker_depth(&mark_leader))
        return false;
    while (mark_leader.overflowed)
        rescan();
    return true;
}
