#include "scan/mark/contents.h"

#include "scan/roots/pages.h"

struct parts {
    struct range whole;
    part_visitor *visit;
    void *context;
    size_t bytes;
};

static void visit_pages(struct range pages, bool safe, void *context)
{
    (void)safe;
    struct parts *parts = context;
    pages.end += GRANULE_BYTES;
    pages = range_overlap(pages, parts->whole);
    parts->bytes += range_bytes(pages);
    parts->visit(pages, parts->context);
}

size_t contents_visit_touched(struct range range, part_visitor *visit, void *context)
{
    struct parts parts = {range, visit, context, 0};
    struct range pages = {align_down(range.start, PAGE_BYTES), align_up(range.end, PAGE_BYTES)};
    if (!pages_visit_private(pages, false, visit_pages, &parts))
        visit_pages(pages, true, &parts);
    return parts.bytes;
}

struct references {
    reference_visitor *visit;
    const void *context;
};

static void visit_references(struct range part, void *context)
{
    const struct references *references = context;
    filter_each_reference((const uint8_t *)part.start, range_bytes(part), references->visit,
                          references->context);
}

void contents_each_sparse_reference(struct range range, reference_visitor *visit,
                                    const void *context)
{
    contents_visit_touched(range, visit_references, &(struct references){visit, context});
}
