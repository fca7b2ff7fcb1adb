#include "scan/roots/pages.h"

#include "heap/os/descriptor.h"
#include "heap/os/pagemap.h"
#include "heap/os/proc.h"
#include "heap/os/sys.h"

#include <sys/sysinfo.h>

/* Bits of an entry of the pagemap file. */
#define ENTRY_PRESENT ((uint64_t)1 << 63)
#define ENTRY_SWAPPED ((uint64_t)1 << 62)
#define ENTRY_FILE ((uint64_t)1 << 61)

enum { BATCH_PAGES = 2048 };
enum page_state { ABSENT, SAFE, UNSAFE };

static struct kept_fd kept_pagemap;
static int pagemap = -1;
static bool opened_for_stop;

struct visit {
    pages_visitor *visitor;
    void *context;
};

int pages_kept_pagemap(void)
{
    return kept_fd_get(&kept_pagemap);
}

int pages_keep_pagemap(bool guarded)
{
    if (pages_kept_pagemap() < 0)
        kept_fd_adopt(&kept_pagemap, proc_open("thread-self/pagemap"), guarded);
    kept_pagemap.guarded |= guarded;
    return pages_kept_pagemap();
}

void pages_forget_pagemap(void)
{
    kept_fd_close(&kept_pagemap);
}

void pages_open(void)
{
    pagemap = pages_kept_pagemap();
    opened_for_stop = pagemap < 0;
    if (opened_for_stop)
        pagemap = (int)proc_open("thread-self/pagemap");
}

void pages_close(void)
{
    if (opened_for_stop && pagemap >= 0)
        sys(SYS_close, pagemap);
    pagemap = -1;
}

/* A page that counts as swapped may be a guard, or poisoned. */
static void visit_run(struct range run, uint64_t categories, void *context)
{
    const struct visit *visit = context;
    visit->visitor(run, categories & PAGE_PRESENT, visit->context);
}

static void visit_states(uintptr_t start, const uint8_t *states, size_t count, struct visit visit)
{
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && states[end] == states[first];)
            end++;
        if (states[first] != ABSENT)
            visit.visitor((struct range){start + first * PAGE_BYTES, start + end * PAGE_BYTES},
                          states[first] == SAFE, visit.context);
    }
}

static bool visit_by_entries(struct range range, struct visit visit)
{
    uint64_t entries[BATCH_PAGES];
    uint8_t states[BATCH_PAGES];
    for (uintptr_t at = range.start; at < range.end; at += BATCH_PAGES * PAGE_BYTES) {
        size_t count = size_min((range.end - at) / PAGE_BYTES, BATCH_PAGES);
        if (sys(SYS_pread64, pagemap, entries, count * sizeof *entries,
                at / PAGE_BYTES * sizeof *entries) != (long)(count * sizeof *entries))
            return false;
        for (size_t page = 0; page < count; page++)
            states[page] = entries[page] & ENTRY_FILE      ? ABSENT
                           : entries[page] & ENTRY_PRESENT ? SAFE
                           : entries[page] & ENTRY_SWAPPED ? UNSAFE
                                                           : ABSENT;
        visit_states(at, states, count, visit);
    }
    return true;
}

/* mincore calls a swapped page absent. */
static bool nothing_is_swapped(void)
{
    struct sysinfo system = {0};
    return sys(SYS_sysinfo, &system) == 0 && system.freeswap == system.totalswap;
}

static bool visit_by_mincore(struct range range, enum page_state resident, struct visit visit)
{
    uint8_t states[BATCH_PAGES];
    if (!nothing_is_swapped())
        return false;
    for (uintptr_t at = range.start; at < range.end; at += BATCH_PAGES * PAGE_BYTES) {
        size_t count = size_min((range.end - at) / PAGE_BYTES, BATCH_PAGES);
        if (sys(SYS_mincore, at, count * PAGE_BYTES, states) < 0)
            return false;
        for (size_t page = 0; page < count; page++)
            states[page] = states[page] & 1 ? resident : ABSENT;
        visit_states(at, states, count, visit);
    }
    /* A page may have been swapped out meanwhile. */
    return nothing_is_swapped();
}

bool pages_visit_private(struct range range, bool has_file, pages_visitor *visitor, void *context)
{
    struct visit visit = {visitor, context};
    struct page_query written = {.any_of = PAGE_PRESENT | PAGE_SWAPPED,
                                 .none_of = PAGE_ZERO | (has_file ? PAGE_FILE : 0),
                                 .reported = PAGE_PRESENT};
    if (pagemap >= 0 && (pagemap_scan(pagemap, range, written, visit_run, &visit) == 0 ||
                         visit_by_entries(range, visit)))
        return true;
    return visit_by_mincore(range, has_file ? UNSAFE : SAFE, visit);
}

bool pages_visit_resident(struct range range, pages_visitor *visitor, void *context)
{
    return visit_by_mincore(range, UNSAFE, (struct visit){visitor, context});
}
