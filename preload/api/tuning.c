/* glibc's calls for asking about the allocator and tuning it. */
#include "heap/heap.h"
#include "preload/export.h"
#include "preload/options/options.h"
#include "preload/start.h"
#include "scan/assess/account.h"

#include <errno.h>
#include <malloc.h>
#include <stdio.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

/* glibc's bound on M_MXFAST. */
#define MOST_FAST_BYTES 160

/* Large blocks stand in for the blocks that glibc maps one by one. */
static struct mallinfo2 describe_heap(void)
{
    process_start();
    struct heap_census census = heap_take_census();
    /* An assessment keeps freed blocks for a while, but knows of each. */
    if (options.mode == MODE_ASSESS) {
        size_t unfreed = accounts_unfreed_bytes();
        census.large_allocated = size_min(census.large_allocated, unfreed);
        size_t small = size_min(census.small_allocated, unfreed - census.large_allocated);
        census.small_free += census.small_allocated - small;
        census.small_allocated = small;
    }
    return (struct mallinfo2){.arena = census.small_allocated + census.small_free + census.idle,
                              .hblks = census.large_blocks,
                              .hblkhd = census.large_allocated,
                              .uordblks = census.small_allocated,
                              .fordblks = census.small_free + census.idle,
                              .keepcost = census.idle};
}

EXPORT struct mallinfo2 mallinfo2(void)
{
    return describe_heap();
}

EXPORT struct mallinfo mallinfo(void)
{
    struct mallinfo2 info = describe_heap();
    return (struct mallinfo){.arena = (int)info.arena,
                             .hblks = (int)info.hblks,
                             .hblkhd = (int)info.hblkhd,
                             .uordblks = (int)info.uordblks,
                             .fordblks = (int)info.fordblks,
                             .keepcost = (int)info.keepcost};
}

/* The parameters tune structures that this heap does not have, so they are accepted and unused. */
EXPORT int mallopt(int parameter, int value)
{
    return parameter != M_MXFAST || (value >= 0 && value <= MOST_FAST_BYTES);
}

EXPORT int malloc_trim(size_t padding)
{
    (void)padding;
    return heap_trim() > 0;
}

EXPORT void malloc_stats(void)
{
    struct mallinfo2 info = describe_heap();
    fprintf(stderr, "Total (incl. mmap):\nsystem bytes     = %10zu\nin use bytes     = %10zu\n",
            info.arena + info.hblkhd, info.uordblks + info.hblkhd);
}

EXPORT int malloc_info(int flags, FILE *stream)
{
    if (flags)
        return EINVAL;
    struct mallinfo2 info = describe_heap();
    fprintf(stream,
            "<malloc version=\"1\">\n<total type=\"rest\" count=\"0\" size=\"%zu\"/>\n"
            "<total type=\"mmap\" count=\"%zu\" size=\"%zu\"/>\n"
            "<system type=\"current\" size=\"%zu\"/>\n</malloc>\n",
            info.fordblks, info.hblks, info.hblkhd, info.arena);
    return 0;
}

EXPORT_ALIAS(__libc_mallinfo, mallinfo);
EXPORT_ALIAS(__libc_mallopt, mallopt);
