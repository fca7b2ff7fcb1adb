#include "heap/alias.h"

#include "heap/os/lock.h"
#include "heap/os/memory.h"
#include "heap/os/message.h"
#include "heap/os/sys.h"
#include "heap/settings.h"

#include <string.h>
#include <sys/mman.h>

#define UNIT_PAGES (UNIT_BYTES / PAGE_BYTES)
#define PAGE_WORDS (PAGE_BYTES / GRANULE_BYTES / 64)
/* Shared tiles are cut from sections, each one shared anonymous mapping. */
#define SHARED_START TABLE_START(2)
#define SECTION_BYTES (2 * MIB)
#define SECTION_PAGES (SECTION_BYTES / PAGE_BYTES)
#define SECTION_LIMIT (4 * TABLE_SLICE_BYTES / SECTION_BYTES)
/* More candidates pack tiles tighter, and take longer to search. */
enum { CANDIDATE_COUNT = 512 };

/* What became of a page of the heap: nothing, given back, or else FIRST_SHARED + a shared page. */
enum { PRIVATE, DROPPED, FIRST_SHARED };

/* A shared tile that may take more, with a bit for each granule that is spoken for. */
struct candidate {
    uint32_t page;
    uint32_t used;
    uint64_t granules[MOST_TILE_PAGES * PAGE_WORDS];
};

/* A candidate counts as a user of its pages. */
struct section {
    uint32_t pages_in_use;
    uint32_t pages_cut; /* 0 while it is not mapped */
    uint16_t users[SECTION_PAGES];
};

/* Innermost. Only alias_discard() runs outside a stop, so only it takes the lock. */
static struct lock lock;
static struct area fates = {.limit = UNIT_LIMIT * UNIT_PAGES * sizeof(uint32_t)};
static struct area sections = {.limit = SECTION_LIMIT * sizeof(struct section)};
static struct area candidates = {.limit = CANDIDATE_COUNT * sizeof(struct candidate)};
static size_t candidate_count;
static size_t current_section;
static size_t tile_pages;
static size_t aliased_bytes;

static uint32_t *fates_of(const struct span *span)
{
    return (uint32_t *)fates.bytes + (span->start - heap_range.start) / PAGE_BYTES;
}

static struct section *section_at(size_t index)
{
    return (struct section *)sections.bytes + index;
}

static uintptr_t shared_address(size_t page)
{
    return SHARED_START + page * PAGE_BYTES;
}

size_t alias_bytes(void)
{
    return load_relaxed(&aliased_bytes);
}

/* ---- Shared pages */

static void use_shared(size_t page)
{
    struct section *section = section_at(page / SECTION_PAGES);
    if (section->users[page % SECTION_PAGES]++ == 0) {
        section->pages_in_use++;
        heap_usage_grow(PAGE_BYTES);
    }
}

static void leave_shared(size_t page)
{
    struct section *section = section_at(page / SECTION_PAGES);
    if (--section->users[page % SECTION_PAGES])
        return;
    heap_usage_grow(-PAGE_BYTES);
    sys(SYS_madvise, shared_address(page), PAGE_BYTES, MADV_REMOVE);
    if (--section->pages_in_use == 0 &&
        memory_unmap(shared_address(align_down(page, SECTION_PAGES)), SECTION_BYTES))
        section->pages_cut = 0;
}

/* A child that is forked unseen would write into its parent's blocks. Without the pages, it harms
 * only itself. */
static bool map_section(size_t index)
{
    uintptr_t start = shared_address(index * SECTION_PAGES);
    if ((uintptr_t)sys(SYS_mmap, start, SECTION_BYTES, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != start)
        return false;
    sys(SYS_madvise, start, SECTION_BYTES, MADV_DONTFORK);
    return true;
}

static bool cut_tile(uint32_t *page)
{
    if (!area_ensure(&sections, (current_section + 1) * sizeof(struct section)))
        return false;
    size_t cut = section_at(current_section)->pages_cut;
    if (!cut || cut + tile_pages > SECTION_PAGES) {
        size_t index = 0;
        while (area_ensure(&sections, (index + 1) * sizeof(struct section)) &&
               section_at(index)->pages_cut)
            index++;
        if (!area_ensure(&sections, (index + 1) * sizeof(struct section)) || !map_section(index))
            return false;
        current_section = index;
    }
    *page = (uint32_t)(current_section * SECTION_PAGES + section_at(current_section)->pages_cut);
    section_at(current_section)->pages_cut += tile_pages;
    for (size_t at = 0; at < tile_pages; at++)
        use_shared(*page + at);
    return true;
}

/* ---- Finding room */

static struct candidate *candidate_at(size_t index)
{
    return (struct candidate *)candidates.bytes + index;
}

static void drop_candidate(struct candidate *candidate)
{
    for (size_t at = 0; at < tile_pages; at++)
        leave_shared(candidate->page + at);
    *candidate = *candidate_at(--candidate_count);
}

void alias_open(size_t pages)
{
    alias_close();
    tile_pages = pages;
}

void alias_close(void)
{
    while (candidate_count)
        drop_candidate(candidate_at(0));
    area_shrink(&candidates, 0);
}

static bool fits(const struct candidate *candidate, const uint64_t *granules)
{
    for (size_t word = 0; word < tile_pages * PAGE_WORDS; word++)
        if (candidate->granules[word] & granules[word])
            return false;
    return true;
}

/* The fullest tile that fits, which leaves the emptier ones for tiles that are harder to place. */
static struct candidate *find_room(const uint64_t *granules)
{
    struct candidate *best = NULL;
    struct candidate *fullest = NULL;
    for (struct candidate *at = candidate_at(0); at < candidate_at(candidate_count); at++) {
        if ((!best || at->used > best->used) && fits(at, granules))
            best = at;
        if (!fullest || at->used > fullest->used)
            fullest = at;
    }
    if (best)
        return best;
    if (candidate_count == CANDIDATE_COUNT)
        drop_candidate(fullest);
    uint32_t page;
    if (!area_ensure(&candidates, (candidate_count + 1) * sizeof *best) || !cut_tile(&page))
        return NULL;
    best = candidate_at(candidate_count++);
    *best = (struct candidate){.page = page};
    return best;
}

/* ---- Moving */

static void set_bits(uint64_t *words, size_t first, size_t end)
{
    for (size_t next; first < end; first = next) {
        next = size_min(align_down(first, 64) + 64, end);
        words[first / 64] |= UINT64_MAX >> (64 - (next - first)) << first % 64;
    }
}

static void find_granules(const struct span *span, uint64_t *granules)
{
    memset(granules, 0, span_bytes(span) / GRANULE_BYTES / 8);
    for (size_t word = 0; word < span_word_count(span); word++)
        for (uint64_t slots = span_word_allocated(span, word); slots;) {
            struct range run = span_take_run(span, word, &slots);
            set_bits(granules, (run.start - span->start) / GRANULE_BYTES,
                     (run.end - span->start) / GRANULE_BYTES);
        }
}

static size_t count_granules(const uint64_t *granules, size_t pages)
{
    size_t count = 0;
    for (size_t word = 0; word < pages * PAGE_WORDS; word++)
        count += bit_count(granules[word]);
    return count;
}

static void copy_granules(uintptr_t to, uintptr_t from, const uint64_t *granules, size_t pages)
{
    for (size_t word = 0; word < pages * PAGE_WORDS; word++)
        FOR_EACH_BIT(bit, granules[word]) {
            size_t offset = (word * 64 + bit) * GRANULE_BYTES;
            memcpy((void *)(to + offset), (const void *)(from + offset), GRANULE_BYTES);
        }
}

/* A failed mremap may already have unmapped its destination. */
static void restore_tile(uintptr_t tile, uintptr_t shared, const uint64_t *granules)
{
    if (sys(SYS_madvise, tile, tile_pages * PAGE_BYTES, MADV_NORMAL) != -ENOMEM)
        return;
    if (!memory_renew(tile, tile_pages * PAGE_BYTES))
        message_abort("the kernel took pages of the heap away, and gave none back");
    copy_granules(tile, shared, granules, tile_pages);
}

static bool alias_tile(struct span *span, size_t page, const uint64_t *granules, size_t count)
{
    struct candidate *room = find_room(granules);
    if (!room)
        return false;
    uintptr_t tile = span->start + page * PAGE_BYTES;
    uintptr_t shared = shared_address(room->page);
    copy_granules(shared, tile, granules, tile_pages);
    /* With an old size of 0, this maps the same shared pages a second time. */
    if (sys(SYS_mremap, shared, 0, tile_pages * PAGE_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, tile) <
        0) {
        restore_tile(tile, shared, granules);
        return false;
    }
    for (size_t word = 0; word < tile_pages * PAGE_WORDS; word++)
        room->granules[word] |= granules[word];
    room->used += count;
    for (size_t at = 0; at < tile_pages; at++) {
        use_shared(room->page + at);
        fates_of(span)[page + at] = FIRST_SHARED + room->page + at;
    }
    store_relaxed(&aliased_bytes, aliased_bytes + tile_pages * PAGE_BYTES);
    span->aliased = true;
    return true;
}

static size_t count_moved_pages(const struct span *span)
{
    size_t count = 0;
    for (size_t page = 0; page < span->unit_count * UNIT_PAGES; page++)
        count += fates_of(span)[page] != PRIVATE;
    return count;
}

static void drop_empty_pages(struct span *span, const uint64_t *granules)
{
    size_t pages = span->unit_count * UNIT_PAGES;
    uint32_t *fate = fates_of(span);
    for (size_t first = 0, end; first < pages; first = end + 1) {
        for (end = first;
             end < pages && fate[end] == PRIVATE && !count_granules(granules + end * PAGE_WORDS, 1);
             end++)
            fate[end] = span->aliased ? DROPPED : PRIVATE;
        if (end > first)
            memory_purge(span->start + first * PAGE_BYTES, (end - first) * PAGE_BYTES);
    }
}

bool alias_span(struct span *span, size_t *copied_bytes)
{
    uint64_t granules[WIDE_SPAN_UNITS * UNIT_PAGES * PAGE_WORDS];
    if (!area_ensure(&fates, (heap_unit_of(span->start) + span->unit_count) * UNIT_PAGES *
                                 sizeof(uint32_t)))
        return false;
    find_granules(span, granules);
    /* This splits a huge page, which otherwise stays charged until all of it is unmapped. */
    sys(SYS_madvise, span->start, PAGE_BYTES, MADV_COLD);
    bool granted = true;
    /* The pages of wider blocks are mostly full or empty, and such a block may be a stack. */
    for (size_t page = 0; span->size_class < FIRST_WIDE_CLASS && page < UNIT_PAGES && granted;
         page += tile_pages) {
        size_t count = count_granules(granules + page * PAGE_WORDS, tile_pages);
        if (!count || count > tile_pages * PAGE_WORDS * 64 / 8 * 5)
            continue;
        granted = alias_tile(span, page, granules + page * PAGE_WORDS, count);
        *copied_bytes += granted ? count * GRANULE_BYTES : 0;
    }
    drop_empty_pages(span, granules);
    heap_usage_grow(-(count_moved_pages(span) * PAGE_BYTES));
    return granted;
}

bool alias_discard(struct span *span)
{
    if (!memory_renew(span->start, span_bytes(span)))
        return false;
    lock_acquire(&lock);
    heap_usage_grow(count_moved_pages(span) * PAGE_BYTES);
    for (uint32_t *fate = fates_of(span); fate < fates_of(span) + UNIT_PAGES; *fate++ = PRIVATE)
        if (*fate >= FIRST_SHARED) {
            leave_shared(*fate - FIRST_SHARED);
            store_relaxed(&aliased_bytes, aliased_bytes - PAGE_BYTES);
        }
    lock_release(&lock);
    span->aliased = false;
    return true;
}

bool alias_undo(struct span *span)
{
    uint64_t granules[UNIT_PAGES * PAGE_WORDS];
    char contents[UNIT_BYTES];
    find_granules(span, granules);
    copy_granules((uintptr_t)contents, span->start, granules, UNIT_PAGES);
    if (!alias_discard(span))
        return false;
    copy_granules(span->start, (uintptr_t)contents, granules, UNIT_PAGES);
    return true;
}
