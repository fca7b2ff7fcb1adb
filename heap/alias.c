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
enum { CANDIDATE_COUNT = 2048 };
enum { SHED = SECTION_PAGES + 1 };

/* What became of a page of the heap: nothing, given back, or else FIRST_SHARED + a shared page. */
enum { PRIVATE, DROPPED, FIRST_SHARED };

/* A shared tile that may take more, with a bit for each granule that is spoken for. */
struct candidate {
    uint32_t page;
    uint32_t used;
    size_t last_taken; /* tiles_placed, when it last took one */
    uint64_t granules[MOST_TILE_PAGES * PAGE_WORDS];
};

/* A candidate counts as a user of its pages. */
struct section {
    uint32_t pages_in_use;
    uint32_t pages_cut; /* 0 while it is unused, or SHED */
    uint16_t users[SECTION_PAGES];
};

/* Of a span that is aliased, and otherwise zero. Such a span is one unit. */
struct record {
    uint32_t fates[UNIT_PAGES];
    uint32_t thin_count;
};

/* Innermost. Taken by the two functions that run outside a stop. */
static struct lock lock;
static struct area records = {.limit = UNIT_LIMIT * sizeof(struct record)};
static struct area sections = {.limit = SECTION_LIMIT * sizeof(struct section)};
static struct area candidates = {.limit = CANDIDATE_COUNT * sizeof(struct candidate)};
static size_t candidate_count;
static size_t current_section;
static size_t tile_pages;
static size_t tiles_placed;
static size_t aliased_bytes;
static size_t mapping_count;

static struct record *record_of(const struct span *span)
{
    return (struct record *)records.bytes + heap_unit_of(span->start);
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

size_t alias_mapping_count(void)
{
    return load_relaxed(&mapping_count);
}

size_t alias_thin_count(const struct span *span)
{
    return record_of(span)->thin_count;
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

/* Frees one mapping, for a process that has none left. The section's pages then stay until the last
 * alias of any of them goes. */
static bool shed_section(void)
{
    for (size_t index = 0; index < sections.mapped / sizeof(struct section); index++) {
        struct section *section = section_at(index);
        if (section->pages_cut && section->pages_cut != SHED &&
            memory_unmap(shared_address(index * SECTION_PAGES), SECTION_BYTES)) {
            section->pages_cut = SHED;
            return true;
        }
    }
    return false;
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
    if (!candidates.mapped)
        return;
    lock_acquire(&lock);
    while (candidate_count)
        drop_candidate(candidate_at(0));
    lock_release(&lock);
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
    struct candidate *stalest = NULL;
    for (struct candidate *at = candidate_at(0); at < candidate_at(candidate_count); at++) {
        if ((!best || at->used > best->used) && fits(at, granules))
            best = at;
        if (!stalest || at->last_taken < stalest->last_taken)
            stalest = at;
    }
    if (best)
        return best;
    if (candidate_count == CANDIDATE_COUNT)
        drop_candidate(stalest);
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

/* A call that fails to replace pages may already have unmapped them. If so, this maps empty ones
 * and returns true. */
static bool fill_hole(uintptr_t start, size_t bytes)
{
    if (sys(SYS_msync, start, bytes, MS_ASYNC) != -ENOMEM)
        return false;
    if (!memory_renew(start, bytes))
        message_abort("the kernel took pages of the heap away, and gave none back");
    return true;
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
        if (fill_hole(tile, tile_pages * PAGE_BYTES))
            copy_granules(tile, shared, granules, tile_pages);
        return false;
    }
    for (size_t word = 0; word < tile_pages * PAGE_WORDS; word++)
        room->granules[word] |= granules[word];
    room->used += count;
    room->last_taken = ++tiles_placed;
    for (size_t at = 0; at < tile_pages; at++) {
        use_shared(room->page + at);
        record_of(span)->fates[page + at] = FIRST_SHARED + room->page + at;
    }
    store_relaxed(&aliased_bytes, aliased_bytes + tile_pages * PAGE_BYTES);
    span->aliased = true;
    if (room->used > tile_pages * PAGE_WORDS * 64 / 16 * 15)
        drop_candidate(room);
    return true;
}

/* Adds what an aliased span means to the totals, or with a sign of -1 takes it out. */
static void account(const struct span *span, size_t sign)
{
    const uint32_t *fates = record_of(span)->fates;
    size_t moved = 0;
    size_t runs = 0;
    for (size_t page = 0; page < UNIT_PAGES; page++) {
        moved += fates[page] != PRIVATE;
        runs += !page || (fates[page] < FIRST_SHARED
                              ? fates[page - 1] >= FIRST_SHARED
                              : fates[page] == FIRST_SHARED || fates[page] != fates[page - 1] + 1);
    }
    heap_usage_grow(-sign * moved * PAGE_BYTES);
    store_relaxed(&mapping_count, mapping_count + sign * runs);
}

static void drop_empty_pages(struct span *span, const uint64_t *granules)
{
    size_t pages = span->unit_count * UNIT_PAGES;
    uint32_t *fates = span->aliased ? record_of(span)->fates : NULL;
    for (size_t first = 0, end; first < pages; first = end + 1) {
        for (end = first; end < pages && !(fates && fates[end] != PRIVATE) &&
                          !count_granules(granules + end * PAGE_WORDS, 1);
             end++)
            if (fates)
                fates[end] = DROPPED;
        if (end > first)
            memory_purge(span->start + first * PAGE_BYTES, (end - first) * PAGE_BYTES);
    }
}

/* A huge page stays charged until all of it is unmapped, and khugepaged would fill holes again. */
static void break_huge_page(const struct span *span)
{
    static uintptr_t last;
    uintptr_t start = align_down(span->start, HUGE_PAGE_BYTES);
    if (start == last)
        return;
    last = start;
    sys(SYS_madvise, start, HUGE_PAGE_BYTES, MADV_NOHUGEPAGE);
    sys(SYS_madvise, span->start, PAGE_BYTES, MADV_COLD);
}

bool alias_span(struct span *span, size_t *copied_bytes)
{
    uint64_t granules[WIDE_SPAN_UNITS * UNIT_PAGES * PAGE_WORDS];
    if (!area_ensure(&records, (heap_unit_of(span->start) + 1) * sizeof(struct record)))
        return false;
    find_granules(span, granules);
    break_huge_page(span);
    bool granted = true;
    for (size_t page = 0; span_may_be_copied(span) && page < UNIT_PAGES && granted;
         page += tile_pages) {
        size_t count = count_granules(granules + page * PAGE_WORDS, tile_pages);
        if (!count || count > tile_pages * PAGE_WORDS * 64 / 8 * 5)
            continue;
        granted = alias_tile(span, page, granules + page * PAGE_WORDS, count);
        *copied_bytes += granted ? count * GRANULE_BYTES : 0;
    }
    drop_empty_pages(span, granules);
    if (span->aliased) {
        record_of(span)->thin_count = (uint32_t)(span->slot_count - span_count_free(span)) / 2;
        account(span, 1);
    }
    return granted;
}

bool alias_discard(struct span *span)
{
    if (!memory_renew(span->start, UNIT_BYTES) && !fill_hole(span->start, UNIT_BYTES))
        return false;
    struct record *record = record_of(span);
    lock_acquire(&lock);
    account(span, SIZE_MAX);
    for (size_t page = 0; page < UNIT_PAGES; page++)
        if (record->fates[page] >= FIRST_SHARED) {
            leave_shared(record->fates[page] - FIRST_SHARED);
            store_relaxed(&aliased_bytes, aliased_bytes - PAGE_BYTES);
        }
    lock_release(&lock);
    *record = (struct record){0};
    span->aliased = false;
    return true;
}

bool alias_undo(struct span *span)
{
    uint64_t granules[UNIT_PAGES * PAGE_WORDS];
    char contents[UNIT_BYTES];
    find_granules(span, granules);
    copy_granules((uintptr_t)contents, span->start, granules, UNIT_PAGES);
    if (!alias_discard(span)) {
        alias_close();
        if (!shed_section() || !alias_discard(span))
            return false;
    }
    copy_granules(span->start, (uintptr_t)contents, granules, UNIT_PAGES);
    return true;
}
