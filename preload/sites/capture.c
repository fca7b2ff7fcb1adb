#include "preload/sites/capture.h"

#include "heap/os/memory.h"
#include "heap/os/message.h"
#include "preload/sites/fallback.h"
#include "preload/sites/paths.h"
#include "preload/sites/stacks.h"
#include "preload/sites/tables_lock.h"
#include "preload/sites/walk.h"

#include <errno.h>

/* At first every walk leaves a path. Later only some do, so that a stack must be common to get one.
 */
enum { EAGER_WALKS = 4096, WALKS_PER_PATH = 16 };

/* Where most stacks are new, looking for a path first is wasted, so a thread gives it a rest. */
enum { MISS_COST = 2, MOST_DEBT = 256, RESTING_WALKS = 2048 };

struct lock tables_lock;

static THREAD_LOCAL unsigned debt; /* above MOST_DEBT during a rest */

/* Not SITE_NONE while this thread is in here: the site for allocations that interrupt it, from a
 * signal handler, libunwind or a fork handler. */
static THREAD_LOCAL uint32_t nested_site;
static THREAD_LOCAL bool locked_for_fork;

/* There are as many of these as threads have ever walked at once. */
struct pooled_walker {
    struct pooled_walker *next;
    bool busy;
    size_t walks;
    uint64_t checks[WALK_CHECK_LIMIT];
    struct walker walker;
};

static struct pooled_walker *walkers;
static THREAD_LOCAL struct pooled_walker *last_walker;

static bool try_to_take(struct pooled_walker *pooled)
{
    return !__atomic_exchange_n(&pooled->busy, true, __ATOMIC_ACQUIRE);
}

static struct pooled_walker *take_walker(void)
{
    if (likely(last_walker && try_to_take(last_walker)))
        return last_walker;
    lock_acquire(&tables_lock);
    if (options.mode != MODE_RUN)
        paths_start();
    struct pooled_walker *pooled = walkers;
    while (pooled && !try_to_take(pooled))
        pooled = pooled->next;
    if (!pooled && (pooled = memory_take(sizeof *pooled))) {
        pooled->busy = true;
        pooled->next = walkers;
        walkers = pooled;
    }
    lock_release(&tables_lock);
    return last_walker = pooled;
}

static void look_for_unloading(void)
{
    lock_acquire(&tables_lock);
    if (modules_notice_unloading()) {
        stacks_forget_addresses();
        fallback_forget_modules();
    }
    lock_release(&tables_lock);
}

/* False during a rest. */
static bool count_miss(void)
{
    if (debt > MOST_DEBT) {
        debt = debt < MOST_DEBT + RESTING_WALKS ? debt + 1 : 0;
        return false;
    }
    debt += MISS_COST;
    return true;
}

static void leave_path(struct pooled_walker *pooled, const uintptr_t *frame, uintptr_t caller,
                       uint32_t site)
{
    size_t count = walk_list_checks(&pooled->walker, frame, pooled->checks);
    lock_acquire(&tables_lock);
    if (count && path_buckets && pooled->walker.epoch == stacks_epoch())
        paths_add(frame, caller, pooled->checks, count, site);
    lock_release(&tables_lock);
}

static NOINLINE uint32_t capture_by_walking(const uintptr_t *frame, uintptr_t caller)
{
    if (nested_site)
        return nested_site;
    nested_site = SITE_UNKNOWN;
    uint32_t site = SITE_UNKNOWN;
    /* The loader allocates before it maps anything, so watching its allocations catches every reuse
     * of an unloaded module's addresses, even where libc unloads one without dlclose. Sampling sees
     * too few of them, and looks every time. */
    bool watched = options.mode == MODE_RUN || range_has(modules_loader(), caller);
    if (unlikely(watched))
        look_for_unloading();
    struct pooled_walker *pooled = take_walker();
    if (likely(pooled)) {
        site = walk_stack(&pooled->walker, frame);
        pooled->walks++;
        if (!watched && count_miss() &&
            (pooled->walks < EAGER_WALKS || pooled->walks % WALKS_PER_PATH == 0))
            leave_path(pooled, frame, caller, site);
        store_release(&pooled->busy, false);
    }
    nested_site = SITE_NONE;
    return site;
}

static void verify(const uintptr_t *frame, uint32_t site)
{
    if (nested_site || stacks_are_folded())
        return;
    nested_site = SITE_DUSTPAN;
    int program_errno = errno;
    fallback_verify(frame, site);
    errno = program_errno;
    nested_site = SITE_NONE;
}

NOINLINE uint32_t sites_capture(uintptr_t caller)
{
    const uintptr_t *frame = __builtin_frame_address(0);
    uint32_t site =
        likely(debt <= MOST_DEBT && load_acquire(&path_buckets)) ? paths_look_up(frame, caller) : 0;
    if (likely(site))
        debt -= debt > 0;
    else
        site = capture_by_walking(frame, caller);
    if (DUSTPAN_CHECKING)
        verify(frame, site);
    /* The walk starts from this frame, which a tail call would give away. */
    __asm__ volatile("" : "+r"(site));
    return site;
}

void capture_start(void)
{
    if (options.mode != MODE_RUN)
        modules_start();
    if (options.mode != MODE_LEAKS)
        return;
    nested_site = SITE_DUSTPAN;
    fallback_load();
    nested_site = SITE_NONE;
}

void capture_before_fork(void)
{
    if (nested_site)
        return;
    nested_site = SITE_UNKNOWN;
    fallback_before_fork();
    lock_acquire(&tables_lock);
    locked_for_fork = true;
}

void capture_after_fork(bool in_child)
{
    if (!locked_for_fork)
        return;
    if (in_child)
        stacks_begin_child();
    locked_for_fork = false;
    lock_release(&tables_lock);
    fallback_after_fork(in_child);
    nested_site = SITE_NONE;
}
