#include "scan/roots/roots.h"

#include "heap/os/descriptor.h"
#include "heap/os/image.h"
#include "heap/os/memory.h"
#include "heap/os/sys.h"
#include "heap/os/zone.h"
#include "scan/roots/pages.h"
#include "scan/threads/thread.h"

#include <string.h>
#include <sys/mman.h>

/* More than this is not read blind, without knowing which pages exist. */
#define BLIND_LIMIT_BYTES (16 * GIB)
/* What any pipe holds, even one of a user who is over the limit. */
#define COPY_BYTES PAGE_BYTES
/* Copies overlap, for pointers that straddle two. */
#define OVERLAP_BYTES 16

/* See roots.h. */
#define DEAD_STACK_BYTES (6 * KIB)
#define RED_ZONE_BYTES 128

/* By mapping: the part that is left out. */
static struct area dead_parts = {.limit = GIB};

/* The hull of all such ranges. */
static struct range revoked = {UINTPTR_MAX, 0};

struct scan {
    root_visitor *visit;
    void *context;
    const struct mapping *mapping;
    int pipe[2]; /* -1 until needed */
    struct range dead;
    uintptr_t safe_end;
    const char *failure;
};

void roots_note_write_revoked(struct range range)
{
    uintptr_t start = load_relaxed(&revoked.start);
    uintptr_t end = load_relaxed(&revoked.end);
    while (range.start < start &&
           !__atomic_compare_exchange_n(&revoked.start, &start, range.start, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
        continue;
    while (range.end > end && !__atomic_compare_exchange_n(&revoked.end, &end, range.end, true,
                                                           __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

/* A file may be shorter than its mapping, or shrink at any time. Copying through a pipe turns the
 * fault into an error, with calls that every sandbox allows. */
static void visit_by_copy(struct scan *scan, struct range pages)
{
    if (scan->pipe[0] < 0 && descriptor_pipe(scan->pipe) < 0) {
        scan->failure = "no descriptor is free";
        return;
    }
    _Alignas(OVERLAP_BYTES) char copy[OVERLAP_BYTES + COPY_BYTES];
    size_t carried = 0;
    for (uintptr_t at = pages.start, end; at < pages.end; at = end) {
        end = size_min(align_down(at, COPY_BYTES) + COPY_BYTES, pages.end);
        long bytes = (long)(end - at);
        long sent = sys(SYS_write, scan->pipe[1], at, bytes);
        if (sent == -EFAULT) {
            carried = 0;
            continue;
        }
        if (sent != bytes || sys(SYS_read, scan->pipe[0], copy + OVERLAP_BYTES, bytes) != bytes) {
            scan->failure = "a mapping cannot be read";
            return;
        }
        struct root root = {{at - carried, end}, copy + OVERLAP_BYTES - carried, scan->mapping};
        scan->visit(&root, scan->context);
        memcpy(copy, copy + bytes, OVERLAP_BYTES);
        carried = OVERLAP_BYTES;
    }
}

static void visit_in_place(const struct scan *scan, struct range range)
{
    if (!range_is_empty(range))
        scan->visit(&(struct root){range, (void *)range.start, scan->mapping}, scan->context);
}

static void visit_pages(struct range pages, bool safe, void *context)
{
    struct scan *scan = context;
    if (!mapping_open(scan->mapping, pages)) {
        scan->failure = "a protected mapping cannot be read";
        return;
    }
    if (safe) {
        /* A data segment runs on from its file's mapping into an anonymous one. */
        uintptr_t start = pages.start - (pages.start == scan->safe_end ? OVERLAP_BYTES : 0);
        visit_in_place(scan, (struct range){start, size_min(pages.end, scan->dead.start)});
        visit_in_place(scan, (struct range){size_max(start, scan->dead.end), pages.end});
        scan->safe_end = scan->mapping->protection & PROT_READ ? pages.end : 0;
    } else {
        visit_by_copy(scan, pages);
    }
    mapping_close(scan->mapping, pages);
}

static void visit_range(struct scan *scan, struct range range)
{
    const struct mapping *mapping = scan->mapping;
    if (range_is_empty(range))
        return;
    /* Skipping absent pages of a shared file would miss those that were written back. */
    if (mapping->shared
            ? mapping->backing == BACKING_MEMORY && pages_visit_resident(range, visit_pages, scan)
            : pages_visit_private(range, mapping->backing != BACKING_NONE, visit_pages, scan))
        return;
    /* The loader makes relocated data read-only without our seeing it. */
    bool may_be_written = (mapping->protection & PROT_WRITE) ||
                          (!mapping->shared && mapping->protection == PROT_READ);
    if (!may_be_written)
        range = range_overlap(range, revoked);
    if (range_bytes(range) > BLIND_LIMIT_BYTES)
        scan->failure = "a mapping is too large to scan";
    else if (!range_is_empty(range))
        visit_pages(range, false, scan);
}

/* The kernel merges our bss with a neighbour, so the image is cut out by address. */
static void visit_outside_image(struct scan *scan, struct range range)
{
    visit_range(scan, range_overlap(range, (struct range){0, image_range().start}));
    visit_range(scan, range_overlap(range, (struct range){image_range().end, UINTPTR_MAX}));
}

/* Code and constants. Data that the loader has made read-only comes just before writable data. */
static bool is_only_read(const struct mapping *mapping)
{
    const struct mapping *next = mapping + 1;
    bool before_data = next < mappings.items + mappings.count && (next->protection & PROT_WRITE) &&
                       next->backing == BACKING_FILE;
    return mapping->backing == BACKING_FILE && !mapping->shared &&
           (mapping->protection == (PROT_READ | PROT_EXEC) ||
            (mapping->protection == PROT_READ && !before_data));
}

static bool find_dead_parts(void)
{
    if (!area_ensure(&dead_parts, mappings.count * sizeof(struct range)))
        return false;
    struct range *dead = memset(dead_parts.bytes, 0, mappings.count * sizeof *dead);
    for (const struct thread *thread = threads; thread; thread = thread->next) {
        const struct thread_position *position = &thread->position;
        const struct mapping *stack = mapping_at(thread->plain_stack);
        if ((thread->state != THREAD_HELD && thread != thread_self) || !stack ||
            !range_has(stack->range, position->stack_pointer) ||
            range_has(stack->range, thread->program_signal_stack) ||
            range_has(stack->range, (uintptr_t)position->interrupted))
            continue;
        uintptr_t live = align_down(
            position->stack_pointer - (position->interrupted ? RED_ZONE_BYTES : 0), OVERLAP_BYTES);
        dead[stack - mappings.items] = (struct range){live - DEAD_STACK_BYTES, live};
    }
    return true;
}

static const char *finish(const struct scan *scan)
{
    if (scan->pipe[0] >= 0) {
        sys(SYS_close, scan->pipe[0]);
        sys(SYS_close, scan->pipe[1]);
    }
    return scan->failure;
}

const char *roots_visit_mappings(const struct stopped_world *world, root_visitor *visit,
                                 void *context)
{
    (void)world;
    struct scan scan = {.visit = visit, .context = context, .pipe = {-1, -1}};
    bool dead_parts_known = find_dead_parts();
    for (size_t at = 0; at < mappings.count && !scan.failure; at++) {
        const struct mapping *mapping = scan.mapping = &mappings.items[at];
        if (mapping->backing == BACKING_DEVICE)
            continue;
        scan.dead = dead_parts_known ? ((struct range *)dead_parts.bytes)[at] : (struct range){0};
        struct range range =
            is_only_read(mapping) ? range_overlap(mapping->range, revoked) : mapping->range;
        visit_outside_image(&scan, range_overlap(range, (struct range){0, ZONE_START}));
        visit_outside_image(&scan, range_overlap(range, (struct range){ZONE_END, UINTPTR_MAX}));
    }
    return finish(&scan);
}

const char *roots_visit_passed_over(const struct stopped_world *world, struct range range,
                                    root_visitor *visit, void *context)
{
    (void)world;
    struct scan scan = {.visit = visit, .context = context, .pipe = {-1, -1}};
    for (const struct mapping *mapping = mapping_from(range.start);
         mapping < mappings.items + mappings.count && mapping->range.start < range.end; mapping++)
        if ((mapping->protection & PROT_READ) &&
            (mapping->backing == BACKING_DEVICE ||
             (mapping->backing != BACKING_NONE && !(mapping->protection & PROT_WRITE))))
            visit_by_copy(&scan, range_overlap(range, mapping->range));
    return finish(&scan);
}

void roots_visit_word(uintptr_t word, root_visitor *visit, void *context)
{
    _Alignas(16) uintptr_t pair[2] = {word, 0};
    if (word)
        visit(&(struct root){{(uintptr_t)pair, (uintptr_t)(pair + 2)}, pair, NULL}, context);
}

void roots_visit_threads(const struct stopped_world *world, root_visitor *visit, void *context)
{
    (void)world;
    for (const struct thread *thread = threads; thread; thread = thread->next) {
        if (thread->state == THREAD_GONE)
            continue;
        roots_visit_word(thread->start_argument, visit, context);
        roots_visit_word(thread->program_signal_stack, visit, context);
        roots_visit_word(thread->segment_base, visit, context);
        if (thread->state != THREAD_HELD && thread != thread_self)
            continue;
        const struct thread_position *position = &thread->position;
        uintptr_t frame =
            position->interrupted ? (uintptr_t)position->interrupted : position->stack_pointer;
        roots_visit_word(frame, visit, context);
        if (range_has(thread->own_signal_stack, frame)) {
            struct range used = {align_down(frame, 16), thread->own_signal_stack.end};
            visit(&(struct root){used, (void *)used.start, NULL}, context);
        }
    }
}
