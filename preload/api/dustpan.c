/* The library's side of dustpan.h. */
#include "preload/dustpan.h"

#include "preload/export.h"
#include "preload/threads.h"
#include "scan/gc.h"

#include <string.h>

EXPORT int dustpan_library_collect(void);
EXPORT int dustpan_library_get_stats(struct dustpan_stats *stats, size_t bytes);

int dustpan_library_collect(void)
{
    return threads_attach() && gc_collect("request", FOREVER);
}

int dustpan_library_get_stats(struct dustpan_stats *stats, size_t bytes)
{
    struct gc_stats gc = gc_stats_read();
    struct dustpan_stats all = {
        gc.minor,      gc.major,           gc.skipped,    gc.pause_max,  gc.pause_total,
        gc.heap_bytes, gc.peak_heap_bytes, gc.live_bytes, gc.held_bytes, gc.reclaimed_bytes};
    memset(stats, 0, bytes);
    memcpy(stats, &all, size_min(bytes, sizeof all));
    return 1;
}
