/* Lists of marking work, which grow in place. */
#pragma once

#include "heap/os/memory.h"
#include "heap/span.h"

union work {
    /* Bytes to scan. Both are multiples of 16. */
    struct {
        uintptr_t start;
        size_t bytes;
    };
    /* A word of a span that has grey slots. */
    struct {
        struct slot_bits *bits;
        struct span *span;
    };
};

/* Items are added at the tail, and taken from either end. */
struct work_list {
    struct area storage;
    union work *head;
    union work *tail;
};

INLINE size_t work_count(const struct work_list *list)
{
    return (size_t)(list->tail - list->head);
}

INLINE size_t work_room(const struct work_list *list)
{
    return (size_t)((union work *)(list->storage.bytes + list->storage.mapped) - list->tail);
}

/* Empties the list. False when there is no memory for even a short one. */
bool work_reset(struct work_list *list);

/* Makes room for this many more, at worst by dropping all that is there, and then returns false. */
bool work_make_room(struct work_list *list, size_t count);

/* Empties the list, and gives back its memory if it has grown. */
void work_rest(struct work_list *list);
