#include "scan/mark/work.h"

#include <string.h>

/* Holds whatever is asked of work_make_room() at once. */
#define RESTING_BYTES (512 * KIB)

static void empty(struct work_list *list)
{
    list->head = list->tail = (union work *)list->storage.bytes;
}

bool work_reset(struct work_list *list)
{
    if (!list->storage.limit)
        list->storage.limit = 8 * GIB;
    bool ready = area_ensure(&list->storage, RESTING_BYTES);
    empty(list);
    return ready;
}

bool work_make_room(struct work_list *list, size_t count)
{
    union work *first = (union work *)list->storage.bytes;
    size_t kept = work_count(list);
    /* Moving no more than was taken keeps the cost for each item constant. */
    if ((size_t)(list->head - first) > kept) {
        memcpy(first, list->head, kept * sizeof *first);
        list->head = first;
        list->tail = first + kept;
    }
    if (area_ensure(&list->storage, ((size_t)(list->tail - first) + count) * sizeof *first))
        return true;
    empty(list);
    return false;
}

void work_rest(struct work_list *list)
{
    empty(list);
    area_shrink(&list->storage, RESTING_BYTES);
}
