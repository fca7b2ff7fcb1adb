/* The PAGEMAP_SCAN request of Linux 6.7, which Debian 12's headers lack. */
#pragma once

#include "heap/os/base.h"

enum page_category {
    PAGE_WRITTEN = 1 << 1,
    PAGE_FILE = 1 << 2,
    PAGE_PRESENT = 1 << 3,
    PAGE_SWAPPED = 1 << 4,
    PAGE_ZERO = 1 << 5,
};

enum { PAGEMAP_PROTECT_MATCHING = 1 << 0, PAGEMAP_REQUIRE_TRACKING = 1 << 1 };

struct page_query {
    uint64_t flags;
    uint64_t all_of;
    uint64_t none_of;
    uint64_t any_of;
    uint64_t reported;
};

typedef void page_run_visitor(struct range run, uint64_t categories, void *context);

/* Visits the runs of matching pages in a page-aligned range. Returns 0 or -errno. */
long pagemap_scan(int pagemap, struct range range, struct page_query query, page_run_visitor *visit,
                  void *context);
