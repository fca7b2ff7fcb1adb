#include "preload/api/release.h"

#include "heap/declarations.h"
#include "preload/api/foreign.h"
#include "preload/assess/watch.h"
#include "preload/options/options.h"
#include "preload/signals/ticker.h"
#include "preload/sites/sites.h"
#include "scan/copy/compaction.h"
#include "scan/copy/quarantine.h"

#include <stdlib.h>

bool release_is_ignored;

void release_start(void)
{
    release_is_ignored = heap_settings.free_ignored && options.mode == MODE_RUN;
}

void refuse_if_relocated(const void *pointer)
{
    if (unlikely(options.copy_check) && quarantine_explain((uintptr_t)pointer))
        abort();
}

/* Where free is ignored, it still ends what was declared about the block. */
static void end_declarations(void *pointer)
{
    struct block block;
    if (heap_has((uintptr_t)pointer) && block_find((uintptr_t)pointer, &block) &&
        block_start(block) == (uintptr_t)pointer && block_has_declarations(block))
        declarations_end(block, true);
}

NOINLINE void release_slowly(void *pointer, uintptr_t caller)
{
    if (unlikely(load_relaxed(&declarations.last_record)) && heap_settings.free_ignored)
        end_declarations(pointer);
    if (!heap_has((uintptr_t)pointer)) {
        if (pointer)
            foreign_free(pointer);
    } else if (heap_settings.free_ignored && options.mode == MODE_RUN) {
        heap_disown(pointer);
    } else if (options.mode == MODE_ASSESS) {
        watch_free(pointer, caller);
    } else if (heap_settings.free_ignored) {
        sites_forget(heap_claim(pointer, "free"));
    } else {
        refuse_if_relocated(pointer);
        heap_free(pointer);
        if (unlikely(load_relaxed(&heap_usage.sparse_bytes) >= COMPACTION_LEAST_BYTES))
            ticker_watch();
    }
}
