#include "heap/os/pagemap.h"

#include "heap/os/sys.h"

#include <sys/ioctl.h>

struct scan_region {
    struct range range;
    uint64_t categories;
};

struct scan_request {
    uint64_t size;
    uint64_t flags;
    struct range range;
    uint64_t walk_end;
    struct scan_region *regions;
    uint64_t region_count;
    uint64_t max_pages;
    uint64_t inverted;
    uint64_t all_of;
    uint64_t any_of;
    uint64_t reported;
};

#define SCAN_REQUEST _IOWR('f', 16, struct scan_request)

long pagemap_scan(int pagemap, struct range range, struct page_query query, page_run_visitor *visit,
                  void *context)
{
    struct scan_region regions[256];
    struct scan_request request = {.size = sizeof request,
                                   .flags = query.flags,
                                   .range = range,
                                   .regions = regions,
                                   .region_count = COUNT_OF(regions),
                                   .inverted = query.none_of,
                                   .all_of = query.all_of | query.none_of,
                                   .any_of = query.any_of,
                                   .reported = query.reported};
    for (; request.range.start < range.end; request.range.start = request.walk_end) {
        long count = sys(SYS_ioctl, pagemap, SCAN_REQUEST, &request);
        if (count < 0)
            return count;
        for (long at = 0; at < count; at++)
            visit(regions[at].range, regions[at].categories, context);
    }
    return 0;
}
