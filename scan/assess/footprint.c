/* The process as it is, less what only an assessment needs: its tables, the garbage that it holds,
 * and the room that comes with that. */
#include "heap/os/proc.h"
#include "scan/assess/study.h"
#include "scan/roots/mappings.h"
#include "scan/roots/pages.h"
#include "scan/threads/thread.h"

#include <sys/mman.h>

static void add_pages(struct range pages, bool safe, void *bytes)
{
    (void)safe;
    *(size_t *)bytes += range_bytes(pages);
}

static size_t touched_bytes(struct range range)
{
    size_t bytes = 0;
    if (!range_is_empty(range))
        pages_visit_private(range, false, add_pages, &bytes);
    return bytes;
}

static size_t touched_bytes_within(struct range range)
{
    size_t bytes = 0;
    for (size_t at = 0; at < mappings.count; at++)
        bytes += touched_bytes(range_overlap(mappings.items[at].range, range));
    return bytes;
}

static size_t mapped_pool_bytes(void)
{
    size_t bytes = 0;
    for (const struct mapping *at = mappings.items; at < mappings.items + mappings.count; at++) {
        if (range_has(ZONE, at->range.start) || !(at->protection & PROT_WRITE))
            continue;
        if (at->backing == BACKING_MEMORY)
            pages_visit_resident(at->range, add_pages, &bytes);
        else if (at->backing == BACKING_NONE && !thread_with_stack_in(at->range))
            bytes += touched_bytes(at->range);
    }
    return bytes;
}

void footprint_study(bool forced)
{
    size_t heap = load_relaxed(&heap_usage.bytes);
    size_t overdue = study.overdue_bytes + study.overdue_bytes / 2;
    size_t needed =
        size_minus(heap, load_relaxed(&heap_usage.held_bytes) + study_extra_headroom() + overdue);
    if (!forced && needed <= study.projected_heap_bytes + study.projected_heap_bytes / 64)
        return;
    size_t resident = proc_number_after(proc_open("thread-self/status"), "VmRSS:", 0) * KIB;
    size_t in_heap = touched_bytes_within(heap_addresses());
    size_t in_tables = touched_bytes_within((struct range){META_START, META_END});
    size_t projected = size_minus(resident, in_heap + in_tables) +
                       (size_t)((double)in_heap * (double)needed / (double)size_max(heap, 1));
    study.projected_heap_bytes = size_max(study.projected_heap_bytes, needed);
    study.projected_memory_bytes = size_max(study.projected_memory_bytes, projected);
    study.mapped_pool_bytes = size_max(study.mapped_pool_bytes, mapped_pool_bytes());
}
