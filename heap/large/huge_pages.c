#include "heap/large/huge_pages.h"

#include "heap/os/sys.h"

#include <sys/mman.h>

#define LEAST_TELLING_BYTES (HUGE_PAGE_BYTES / 2)
#define MOST_CREDIT_BYTES (128 * MIB)
enum { SAMPLED_PAGES = 8, SAMPLED_WORDS = 16, CREDIT_PER_BYTE = 3 };

static size_t credit_bytes;

/* A huge page is resident whether or not it is used, so only the contents tell. */
static bool was_filled(const struct span *span)
{
    for (size_t sample = 0; sample < SAMPLED_PAGES; sample++) {
        size_t offset =
            span->slot_bytes / SAMPLED_PAGES * sample + span->slot_bytes / SAMPLED_PAGES / 2;
        const uint64_t *words = (const uint64_t *)(span->start + align_down(offset, PAGE_BYTES));
        uint64_t any = 0;
        for (size_t at = 0; at < SAMPLED_WORDS; at++)
            any |= words[at];
        if (!any)
            return false;
    }
    return true;
}

void huge_pages_learn_from(const struct span *span)
{
    if (span->slot_bytes >= LEAST_TELLING_BYTES && credit_bytes < MOST_CREDIT_BYTES &&
        span_is_readable(span) && was_filled(span))
        credit_bytes =
            size_min(credit_bytes + CREDIT_PER_BYTE * span->slot_bytes, MOST_CREDIT_BYTES);
}

void huge_pages_offer(struct range range)
{
    size_t bytes = range_bytes(range);
    if (bytes < HUGE_PAGE_BYTES || bytes > credit_bytes)
        return;
    credit_bytes -= bytes;
    sys(SYS_madvise, range.start, bytes, MADV_HUGEPAGE);
}
