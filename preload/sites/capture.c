#include "preload/sites/capture.h"

#include "heap/os/lock.h"
#include "heap/os/memory.h"
#include "heap/os/message.h"
#include "preload/sites/fallback.h"
#include "preload/sites/paths.h"
#include "preload/sites/sampling.h"
#include "preload/sites/stacks.h"

#include <errno.h>

/* Guards writing to the modules, frames, stacks and paths, and the spare walks. Nothing is called
 * under it that could wait for the program. */
static struct lock lock;

/* Not SITE_NONE while this thread is in here: the site for allocations that interrupt it, from a
 * signal handler, libunwind or a fork handler. */
static THREAD_LOCAL uint32_t nested_site;
static THREAD_LOCAL bool locked_for_fork;

/* A walk is too large for the smallest stacks that programs allocate on. */
struct pooled_walk {
    struct pooled_walk *next;
    struct walk walk;
};

static struct pooled_walk *spare_walks;

static uint32_t add_frame(uintptr_t address)
{
    lock_acquire(&lock);
    uint32_t number = frame_add(address);
    lock_release(&lock);
    return number;
}

static bool is_in_loader(uintptr_t address)
{
    uint32_t number = frame_find(address);
    const struct module *module = number ? frame_get(number)->module : module_at(address);
    return module && module->is_loader;
}

/* The loader allocates before it maps anything, so watching its allocations catches every reuse
 * of an unloaded module's addresses, even where libc unloads one without dlclose. Sampling sees too
 * few of them, and looks every time. Returns whether this stack may be remembered. */
static bool watch_for_unloading(uintptr_t caller)
{
    if (options.mode == MODE_LEAKS && !is_in_loader(caller - 1))
        return paths_start();
    if (modules_notice_unloading()) {
        paths_forget();
        fallback_forget_modules();
    }
    return false;
}

static NOINLINE uint32_t capture_by_walking(const uintptr_t *frame, uintptr_t caller)
{
    if (nested_site)
        return nested_site;
    nested_site = SITE_UNKNOWN;
    int program_errno = errno;
    uint32_t site = SITE_UNKNOWN;

    lock_acquire(&lock);
    bool memorable = watch_for_unloading(caller);
    struct pooled_walk *pooled = spare_walks ? spare_walks : memory_take(sizeof *pooled);
    spare_walks = pooled ? pooled->next : NULL;
    lock_release(&lock);

    if (pooled) {
        struct walk *walk = &pooled->walk;
        walk_stack(walk, frame, add_frame);
        lock_acquire(&lock);
        site = stack_intern(walk->frames, walk->frame_count);
        if (options.mode == MODE_RUN)
            sampling_make_room(stack_limit());
        if (memorable && walk->repeatable)
            paths_add(frame, caller, walk->checks, walk->check_count, site);
        pooled->next = spare_walks;
        spare_walks = pooled;
        lock_release(&lock);
    }
    errno = program_errno;
    nested_site = SITE_NONE;
    return site;
}

static void verify(const uintptr_t *frame, uint32_t site)
{
    if (nested_site)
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
    uint32_t site = likely(load_acquire(&path_buckets)) ? paths_look_up(frame, caller) : 0;
    if (unlikely(!site))
        site = capture_by_walking(frame, caller);
    if (DUSTPAN_CHECKING)
        verify(frame, site);
    /* The walk starts from this frame, which a tail call would give away. */
    __asm__ volatile("" : "+r"(site));
    return site;
}

void capture_start(void)
{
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
    lock_acquire(&lock);
    locked_for_fork = true;
}

void capture_after_fork(bool in_child)
{
    if (!locked_for_fork)
        return;
    if (in_child) {
        stacks_begin_child();
        paths_forget();
    }
    locked_for_fork = false;
    lock_release(&lock);
    fallback_after_fork(in_child);
    nested_site = SITE_NONE;
}
