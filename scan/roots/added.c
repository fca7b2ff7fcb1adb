#include "scan/roots/added.h"

#include "heap/declarations.h"
#include "scan/hash.h"

#include <string.h>

enum { LEAST_CAPACITY = 1024 };

struct entry {
    struct range range;
    struct handle block; /* if the range lies in one */
    uint32_t count;      /* of additions that stand */
    uint32_t next;       /* in its bucket, as index + 1 */
};

/* Under declarations_lock(). Entries that have ended stay until the table is full. */
static struct area storage = {.limit = 8 * GIB};
static struct area buckets = {.limit = GIB};
static size_t entry_count;
static size_t capacity; /* of both; a power of two */

static struct entry *entries(void)
{
    return (struct entry *)storage.bytes;
}

static bool stands(const struct entry *entry)
{
    return entry->count && (!entry->block.record || handle_resolve(entry->block));
}

static uint32_t *bucket_for(struct range range)
{
    uint64_t key = range.start + range_bytes(range) * 0xff51afd7ed558ccd;
    return (uint32_t *)buckets.bytes + hash_to_bits(key, __builtin_ctzll(capacity));
}

static struct entry *append(struct entry entry)
{
    uint32_t *bucket = bucket_for(entry.range);
    entry.next = *bucket;
    entries()[entry_count++] = entry;
    *bucket = (uint32_t)entry_count;
    return &entries()[entry_count - 1];
}

static struct entry *find(struct range range)
{
    for (uint32_t at = capacity ? *bucket_for(range) : 0; at; at = entries()[at - 1].next) {
        struct entry *entry = &entries()[at - 1];
        if (entry->range.start == range.start && entry->range.end == range.end)
            return entry;
    }
    return NULL;
}

/* Drops the entries that have ended, and leaves the table at most half full. */
static bool rebuild(void)
{
    size_t standing = 0;
    for (size_t at = 0; at < entry_count; at++)
        standing += stands(&entries()[at]);
    size_t wanted = LEAST_CAPACITY;
    while (wanted < 2 * standing)
        wanted *= 2;
    if (!area_ensure(&storage, wanted * sizeof(struct entry)) ||
        !area_ensure(&buckets, wanted * sizeof(uint32_t)))
        return false;
    size_t old_count = entry_count;
    capacity = wanted;
    entry_count = 0;
    memset(buckets.bytes, 0, capacity * sizeof(uint32_t));
    for (size_t at = 0; at < old_count; at++)
        if (stands(&entries()[at]))
            append(entries()[at]);
    return true;
}

static struct range range_of(struct block block)
{
    return (struct range){block_start(block), block_start(block) + block.span->slot_bytes};
}

bool added_roots_add(struct range range)
{
    struct entry fresh = {.range = range};
    struct block block;
    if (range_is_empty(range))
        return false;
    if (heap_has(range.start) &&
        !(block_find(range.start, &block) && range.end <= range_of(block).end &&
          (fresh.block = declare_referent((const void *)range.start, REFERRER_ADDED_ROOTS)).record))
        return false;
    declarations_lock();
    struct entry *entry = find(range);
    if (!entry && (entry_count < capacity || rebuild()))
        entry = append(fresh);
    if (entry) {
        entry->count = stands(entry) ? entry->count + (entry->count < UINT32_MAX) : 1;
        entry->block = fresh.block;
    }
    declarations_unlock();
    keep_in_register((const void *)range.start);
    return entry;
}

bool added_roots_remove(struct range range)
{
    declarations_lock();
    struct entry *entry = find(range);
    bool found = entry && stands(entry);
    if (found)
        entry->count--;
    declarations_unlock();
    return found;
}

const char *added_roots_visit(const struct stopped_world *world, root_visitor *visit, void *context)
{
    for (size_t at = 0; at < entry_count; at++) {
        const struct entry *entry = &entries()[at];
        if (!stands(entry))
            continue;
        struct range range = {align_down(entry->range.start, GRANULE_BYTES),
                              align_up(size_min(entry->range.end, INTPTR_MAX), GRANULE_BYTES)};
        struct block block;
        if (!entry->block.record) {
            const char *failure = roots_visit_passed_over(world, range, visit, context);
            if (failure)
                return failure;
        } else if (block_find(handle_resolve(entry->block), &block)) {
            roots_visit_word(block_start(block), visit, context);
            /* realloc may have shortened the block. */
            range = range_overlap(range, range_of(block));
            if (block_is_pointer_free(block) && !range_is_empty(range))
                visit(&(struct root){range, (const void *)range.start, NULL}, context);
        }
    }
    return NULL;
}
