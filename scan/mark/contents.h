/* Reading blocks without faulting in the pages that the program never touched. */
#pragma once

#include "scan/mark/filter.h"

/* From this size on, a block is worth asking the kernel which of its pages exist. */
#define SPARSE_BYTES (4 * MIB)

typedef void part_visitor(struct range part, void *context);

/* Visits the parts of a range that can hold anything. Each takes in a pointer that begins at its
 * end. Returns their bytes. */
size_t contents_visit_touched(struct range range, part_visitor *visit, void *context);

void contents_each_sparse_reference(struct range range, reference_visitor *visit,
                                    const void *context);

/* filter_each_reference(), for bytes of blocks. */
INLINE void contents_each_reference(uintptr_t start, size_t bytes, reference_visitor *visit,
                                    const void *context)
{
    if (unlikely(bytes >= SPARSE_BYTES))
        contents_each_sparse_reference((struct range){start, start + bytes}, visit, context);
    else
        filter_each_reference((const uint8_t *)start, bytes, visit, context);
}
