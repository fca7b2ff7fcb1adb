#include "preload/api/room.h"

#include "preload/options/options.h"
#include "preload/signals/ticker.h"
#include "scan/gc.h"

#include <errno.h>

static void *allocate_again(struct local_heap *heap, struct request request)
{
    heap_trim();
    return heap_allocate(heap, request, WITHIN_MAXIMUM);
}

NOINLINE void *allocate_with_collector(struct local_heap *heap, struct request request)
{
    size_t growth = heap_growth_for(request);
    gc_make_room(growth);
    ticker_watch();
    void *block = heap_allocate(heap, request, WITHIN_MAXIMUM);
    if (!block && (gc_yield_mappings() || gc_recover(growth)))
        block = allocate_again(heap, request);
    if (!block && gc_clear_soft_references(growth))
        block = allocate_again(heap, request);
    if (!block)
        errno = ENOMEM;
    return block;
}

void count_for_torture(void)
{
    static THREAD_LOCAL uint64_t count;
    if (++count >= options.torture) {
        count = 0;
        local_heap->went_deep = true;
        gc_torture();
    }
}
