#include "scan/world.h"

#include "heap/heap.h"
#include "heap/os/clock.h"
#include "heap/os/memory.h"
#include "heap/os/sandbox.h"
#include "heap/os/stack.h"
#include "scan/roots/descriptors.h"
#include "scan/roots/mappings.h"
#include "scan/roots/pages.h"
#include "scan/threads/helper.h"
#include "scan/threads/stop.h"

#include <sys/mman.h>
#include <sys/platform/x86.h>

#define STACK_BYTES (256 * KIB)
/* A thread keeps a lock this long only if a signal handler has interrupted it. */
#define LOCK_PATIENCE (250 * MILLISECOND)

struct lock collector_lock;

static uintptr_t entered_from;
static int own_pid;
static bool *not_forked; /* in a page that the kernel wipes in a child */

void world_claim_process(void)
{
    own_pid = (int)sys(SYS_getpid);
    if (!not_forked && (not_forked = memory_take(PAGE_BYTES)))
        sys(SYS_madvise, not_forked, PAGE_BYTES, MADV_WIPEONFORK);
    if (not_forked)
        *not_forked = true;
}

enum lineage world_lineage(void)
{
    if (not_forked && !*not_forked)
        return LINEAGE_FORKED;
    long pid = sys(SYS_getpid);
    return !own_pid || pid < 0 || pid == own_pid ? LINEAGE_SELF : LINEAGE_SHARES_MEMORY;
}

/* The mark leaves heap addresses in them, which the next stop of this thread would take for roots.
 * Code that calls a function expects none of them to be kept. */
static OPAQUE void clear_vector_registers(void)
{
    __asm__ volatile(".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\npxor %xmm\\n, %xmm\\n\n.endr");
    if (CPU_FEATURE_ACTIVE(AVX))
        __asm__ volatile("vzeroall");
    if (CPU_FEATURE_ACTIVE(AVX512F))
        __asm__ volatile(".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\nvpxord %zmm\\n, "
                         "%zmm\\n, %zmm\\n\n.endr");
}

bool world_enter(void (*work)(void *), void *argument)
{
    static char *stack;
    if (stack && (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack < STACK_BYTES) {
        work(argument);
        return true;
    }
    if ((!stack && !(stack = memory_take(STACK_BYTES))) ||
        !sandbox_permits(SYS_rt_sigprocmask, (long[6]){SIG_SETMASK}))
        return false;
    uint64_t mask = sys_block_signals();
    stack_call(argument, work, stack + STACK_BYTES, &entered_from);
    clear_vector_registers();
    sys_restore_signals(mask);
    return true;
}

/* Protection keys could deny us pages that the mappings call readable. Returns the old rights. */
static uint32_t exchange_protection_keys(uint32_t rights)
{
    uint32_t before = 0;
    if (CPU_FEATURE_PRESENT(OSPKE)) {
        __asm__ volatile("rdpkru" : "=a"(before) : "c"(0) : "rdx");
        __asm__ volatile("wrpkru" : : "a"(rights), "c"(0), "d"(0) : "memory");
    }
    return before;
}

static struct range heap_part(struct range range)
{
    return range_overlap(range, heap_addresses());
}

static void visit_blocks_in(struct range range, void (*visit)(struct block, void *), void *context)
{
    for (uintptr_t at = range.start; at < range.end;) {
        struct block block;
        if (!block_find(at, &block)) {
            at = align_down(at, UNIT_BYTES) + UNIT_BYTES;
            continue;
        }
        if (block_is_allocated(block))
            visit(block, context);
        at = block_start(block) + block.span->slot_bytes;
    }
}

static bool is_protected_heap(const struct mapping *mapping)
{
    return (mapping->protection & (PROT_READ | PROT_WRITE)) != (PROT_READ | PROT_WRITE) &&
           !range_is_empty(heap_part(mapping->range));
}

void world_visit_protected_blocks(const struct stopped_world *world,
                                  void (*visit)(struct block, void *), void *context)
{
    for (size_t at = 0; at < mappings.count && world->heap_has_protected_pages; at++)
        if (is_protected_heap(&mappings.items[at]))
            visit_blocks_in(heap_part(mappings.items[at].range), visit, context);
}

static void note_found(struct block block, void *found)
{
    (void)block;
    *(bool *)found = true;
}

/* Blocks lose their pages by munmap, or in a child by MADV_DONTFORK. */
static const char *make_heap_readable(struct stopped_world *world)
{
    bool unreadable = false;
    uintptr_t mapped_to = 0;
    for (size_t at = 0; at < mappings.count; at++) {
        const struct mapping *mapping = &mappings.items[at];
        visit_blocks_in(heap_part((struct range){mapped_to, mapping->range.start}), note_found,
                        &unreadable);
        mapped_to = mapping->range.end;
        if (mapping->backing == BACKING_DEVICE)
            visit_blocks_in(heap_part(mapping->range), note_found, &unreadable);
        if (is_protected_heap(mapping)) {
            world->heap_has_protected_pages = true;
            unreadable |= !mapping_open(mapping, mapping->range);
        }
    }
    return unreadable ? "pages of a block cannot be read" : NULL;
}

void world_release(struct stopped_world *world)
{
    exchange_protection_keys(world->protection_keys);
    heap_unlock_all();
    threads_resume();
    threads_reap(true);
    lock_release(&threads_lock);
}

const char *world_hold(struct stopped_world *world, bool insist)
{
    static const char *const LOCKED = "a thread is stuck inside the allocator";
    *world = (struct stopped_world){0};
    if (thread_self)
        thread_self->position = (struct thread_position){.stack_pointer = entered_from};
    helpers_await_exit();
    uint64_t deadline = clock_now() + LOCK_PATIENCE;
    if (!lock_acquire_by(&threads_lock, deadline))
        return LOCKED;
    if (!heap_lock_all(deadline)) {
        lock_release(&threads_lock);
        return LOCKED;
    }
    world->protection_keys = exchange_protection_keys(0);
    const char *failure = threads_stop();
    if (!failure || insist)
        return NULL;
    /* Its kernel threads never answer, so this is the better reason. */
    if (mappings_read() && mappings.has_io_uring)
        failure = IO_URING_IN_USE;
    world_release(world);
    return failure;
}

const char *world_stop(struct stopped_world *world)
{
    const char *failure = world_hold(world, false);
    if (failure)
        return failure;
    if (!mappings_read() || mappings.has_io_uring) {
        world_release(world);
        return mappings.has_io_uring ? IO_URING_IN_USE : "the mappings in /proc cannot be read";
    }
    sandbox_look_for_unseen_filters();
    pages_open();
    if ((failure = make_heap_readable(world)))
        world_resume(world);
    return failure;
}

void world_resume(struct stopped_world *world)
{
    for (size_t at = 0; at < mappings.count && world->heap_has_protected_pages; at++)
        if (is_protected_heap(&mappings.items[at]))
            mapping_close(&mappings.items[at], mappings.items[at].range);
    pages_close();
    world_release(world);
}
