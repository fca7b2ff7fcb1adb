#include "preload/sites/paths.h"

#include "heap/os/memory.h"
#include "scan/stats.h"

#include <string.h>
#include <sys/single_threaded.h>

#define BUCKET_BYTES (sizeof *path_buckets << PATH_BUCKET_BITS)
#define LEAST_BUDGET (2 * MIB)
#define MOST_BUDGET (32 * MIB)
#define HEAP_SHARE 8
/* Past this many paths in a row, walking is quicker. */
#define HOP_LIMIT 5

const struct path **path_buckets;

/* Paths in use lie from `oldest` to `used`. Another thread may still be reading a dropped one, so
 * addresses are used again only in a process without threads. */
static struct area store = {.limit = 16 * GIB};
static size_t oldest;
static size_t used;

void paths_start(void)
{
    if (!path_buckets)
        store_release(&path_buckets, memory_take(BUCKET_BYTES));
}

void paths_forget(void)
{
    if (used == oldest)
        return;
    if (!memory_purge((uintptr_t)path_buckets, BUCKET_BYTES))
        for (size_t at = 0; at < (size_t)1 << PATH_BUCKET_BITS; at++)
            store_relaxed(&path_buckets[at], NULL);
    if (__libc_single_threaded) {
        used = oldest;
        return;
    }
    used = align_up(used, PAGE_BYTES);
    memory_purge((uintptr_t)store.bytes + oldest, used - oldest);
    oldest = used;
}

static bool over_budget(void)
{
    return used - oldest > LEAST_BUDGET &&
           used - oldest > size_min(gc_stats_read().heap_bytes / HEAP_SHARE, MOST_BUDGET);
}

static void append(uintptr_t from, uintptr_t word, const uint64_t *checks, size_t count,
                   uint32_t site)
{
    size_t bytes = sizeof(struct path) + count * sizeof *checks;
    if (!area_ensure(&store, used + bytes))
        return;
    struct path *path = (struct path *)(store.bytes + used);
    used += bytes;
    const struct path **bucket = path_bucket(from, word);
    *path = (struct path){from, word, *bucket, site, (uint32_t)count};
    memcpy(path->checks, checks, count * sizeof *checks);
    store_release(bucket, path);
}

void paths_add(const uintptr_t *sp, uintptr_t caller, const uint64_t *checks, size_t count,
               uint32_t site)
{
    if (over_budget())
        paths_forget();
    uintptr_t from = (uintptr_t)sp;
    uintptr_t word = caller;
    size_t done = 0;
    size_t hops = 0;
    for (const struct path *path; (path = path_find(from, word));) {
        if (++hops == HOP_LIMIT)
            return;
        size_t same = 0;
        while (same < path->count && done < count && path->checks[same] == checks[done]) {
            same++;
            done++;
        }
        /* Another thread's stack was here first, or libunwind guessed differently this time. */
        if (same == path->count || done == count ||
            (path->checks[same] ^ checks[done]) > CHECK_VALUE_MASK)
            return;
        from = (uintptr_t)&path->checks[same];
        word = checks[done++] & CHECK_VALUE_MASK;
    }
    append(from, word, checks + done, count - done, site);
}
