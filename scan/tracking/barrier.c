#include "scan/tracking/barrier.h"

#include "heap/os/descriptor.h"
#include "heap/os/memory.h"
#include "heap/os/pagemap.h"
#include "heap/os/sys.h"
#include "heap/span.h"
#include "scan/roots/pages.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>

/* Linux 6.7. */
#define FEATURE_WP_UNPOPULATED (1 << 13)
#define FEATURE_WP_ASYNC (1 << 15)

/* The kernel holds the lock on the mappings throughout one request, and mmap waits for it. */
#define PIECE_BYTES (32 * MIB)

static struct kept_fd kept_faults;
static const char *lack;

/* Checked by barrier_cover_heap(). Should the program replace one before it is used, the request
 * fails on the other file. */
static int faults = -1;
static int pagemap = -1;

static bool cover(struct range range)
{
    struct uffdio_register request = {.range = {range.start, range_bytes(range)},
                                      .mode = UFFDIO_REGISTER_MODE_WP};
    return sys(SYS_ioctl, faults, UFFDIO_REGISTER, &request) == 0;
}

static long scan_written(struct range range, page_run_visitor *visit, void *context)
{
    struct page_query query = {.flags = PAGEMAP_PROTECT_MATCHING | PAGEMAP_REQUIRE_TRACKING,
                               .all_of = PAGE_WRITTEN,
                               .reported = PAGE_WRITTEN};
    return pagemap_scan(pagemap, range, query, visit, context);
}

static void count_runs(struct range run, uint64_t categories, void *count)
{
    (void)run;
    (void)categories;
    ++*(int *)count;
}

/* The barrier is trusted only after it has seen a write, and not seen one where there was none. */
static bool proves_itself(void)
{
    static volatile char *page;
    if (!page && !(page = memory_take(PAGE_BYTES)))
        return false;
    struct range range = {(uintptr_t)page, (uintptr_t)page + PAGE_BYTES};
    int runs[3] = {0};
    *page = 1;
    bool works = cover(range) && scan_written(range, count_runs, &runs[0]) == 0 &&
                 scan_written(range, count_runs, &runs[1]) == 0;
    *page = 2;
    return works && scan_written(range, count_runs, &runs[2]) == 0 && runs[1] == 0 && runs[2] == 1;
}

static const char *open_descriptors(void)
{
    long fd = sys(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | UFFD_USER_MODE_ONLY);
    if (fd == -EPERM || fd == -ENOSYS || fd == -EACCES)
        return lack = "userfaultfd is not permitted";
    if (fd == -EINVAL)
        return lack = "the kernel is older than 6.7";
    if (!kept_fd_adopt(&kept_faults, fd, false))
        return "no descriptor is free";
    faults = kept_faults.fd;
    struct uffdio_api api = {.api = UFFD_API,
                             .features = FEATURE_WP_ASYNC | FEATURE_WP_UNPOPULATED};
    if (sys(SYS_ioctl, faults, UFFDIO_API, &api) < 0)
        return lack = "the kernel is older than 6.7";
    if ((pagemap = pages_keep_pagemap(false)) < 0)
        return lack = "pagemap cannot be opened";
    return proves_itself() ? NULL : (lack = "PAGEMAP_SCAN does not report writes");
}

const char *barrier_open(void)
{
    if (lack)
        return lack;
    if (kept_fd_get(&kept_faults) >= 0 && pages_keep_pagemap(false) >= 0)
        return NULL;
    const char *failure = open_descriptors();
    if (failure)
        kept_fd_close(&kept_faults);
    return failure;
}

const char *barrier_lack(void)
{
    return lack;
}

void barrier_cover_heap(void)
{
    faults = kept_fd_get(&kept_faults);
    pagemap = pages_kept_pagemap();
    /* If the program has registered part of the heap itself, scans could be reading its bits. */
    if (!cover(heap_addresses()))
        pagemap = -1;
}

static void pass_on(struct range run, uint64_t categories, void *visit)
{
    (void)categories;
    (*(void (**)(struct range))visit)(run);
}

static struct range first_piece(struct range range)
{
    return (struct range){range.start,
                          size_min(align_down(range.start, PIECE_BYTES) + PIECE_BYTES, range.end)};
}

void barrier_take_written(struct range range, void (*visit)(struct range written))
{
    for (; !range_is_empty(range); range.start = first_piece(range).end)
        if (scan_written(first_piece(range), pass_on, &visit) < 0)
            visit(first_piece(range));
}

void barrier_lift(struct range range)
{
    for (; !range_is_empty(range) && pagemap >= 0; range.start = first_piece(range).end) {
        struct uffdio_writeprotect request = {
            .range = {range.start, range_bytes(first_piece(range))},
            .mode = UFFDIO_WRITEPROTECT_MODE_DONTWAKE};
        sys(SYS_ioctl, faults, UFFDIO_WRITEPROTECT, &request);
    }
}

void barrier_forget(void)
{
    kept_fd_close(&kept_faults);
}
