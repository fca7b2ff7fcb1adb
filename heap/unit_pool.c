#include "heap/unit_pool.h"

#include "heap/os/clock.h"
#include "heap/os/memory.h"
#include "heap/os/sys.h"
#include "heap/retention.h"
#include "heap/settings.h"
#include "heap/span.h"

#include <sys/mman.h>

#define CHUNK_BYTES HUGE_PAGE_BYTES
#define CHUNK_UNITS (CHUNK_BYTES / UNIT_BYTES)
#define HUGE_PAGES_FROM_BYTES (8 * MIB)
/* A program that leaks is kept small. The first collection tells, at 8 MiB. */
#define HUGE_PAGES_WITH_LEAKS_FROM_BYTES (16 * MIB)
/* Clearing one takes some 50 microseconds. */
#define SLOW_HUGE_FAULT_TIME (3 * MILLISECOND / 2)
enum { FIRST_SMALL_PAGE_CHUNKS = 8, MOST_SMALL_PAGE_CHUNKS = 512 };

/* One bit for each unit of a chunk. `resident` and `written` are subsets of `idle`. */
struct chunk {
    uint32_t idle;
    uint32_t resident;
    uint32_t written;
};

static_assert(CHUNK_UNITS == 32 && WIDE_SPAN_UNITS == 4, "the masks below assume it");

struct lock unit_pool_lock;

static struct area chunk_area = {.limit = UNIT_LIMIT / CHUNK_UNITS * sizeof(struct chunk)};
static size_t chunk_count;
static size_t resident_bytes;
static struct retention retention;

/* No chunk from this one on has resident idle units. */
static size_t resident_end;

static struct chunk *chunk_at(size_t index)
{
    return (struct chunk *)chunk_area.bytes + index;
}

static uint32_t run_mask(size_t unit, size_t count)
{
    return (uint32_t)((((uint64_t)1 << count) - 1) << unit % CHUNK_UNITS);
}

enum residence { ANY, RESIDENT, ABSENT, RESIDENCE_COUNT };

/* By width and residence: no chunk below this one has such a run. */
static size_t first_candidate[2][RESIDENCE_COUNT];

static size_t find_run(size_t count, enum residence residence)
{
    size_t *index = &first_candidate[count > 1][residence];
    for (size_t end = residence == RESIDENT ? resident_end : chunk_count; *index < end; ++*index) {
        const struct chunk *chunk = chunk_at(*index);
        uint32_t starts = residence == RESIDENT ? chunk->resident
                          : residence == ABSENT ? chunk->idle & ~chunk->resident
                                                : chunk->idle;
        if (count > 1)
            starts &= starts >> 1 & starts >> 2 & starts >> 3 & 0x11111111;
        if (starts)
            return *index * CHUNK_UNITS + (size_t)__builtin_ctz(starts);
    }
    return 0;
}

static void note_candidate(size_t index, enum residence residence)
{
    for (size_t wide = 0; wide < 2; wide++) {
        first_candidate[wide][ANY] = size_min(first_candidate[wide][ANY], index);
        first_candidate[wide][residence] = size_min(first_candidate[wide][residence], index);
    }
}

static void make_idle(size_t index, uint32_t units, bool resident)
{
    chunk_at(index)->idle |= units;
    if (resident) {
        chunk_at(index)->resident |= units;
        resident_bytes += bit_count(units) * UNIT_BYTES;
        resident_end = size_max(resident_end, index + 1);
    }
    note_candidate(index, resident ? RESIDENT : ABSENT);
}

/* A huge page makes all of a span resident. That pays once most spans get filled, but not while
 * many threads each hold a few that are nearly empty. */
static bool huge_pages_pay(void)
{
    size_t bytes = load_relaxed(&heap_usage.bytes);
    size_t least = load_relaxed(&heap_usage.held_bytes) ? HUGE_PAGES_WITH_LEAKS_FROM_BYTES
                                                        : HUGE_PAGES_FROM_BYTES;
    return bytes >= least + 3 * load_relaxed(&heap_usage.active_bytes);
}

/* Where the kernel has to compact memory first, or a hypervisor to back the page piece by piece,
 * the first touch is one long stall. Small pages spread that out, so they take over for a while. */
static void try_huge_page(uintptr_t start)
{
    static size_t chunks_to_skip;
    static size_t penalty = FIRST_SMALL_PAGE_CHUNKS;
    if (chunks_to_skip && chunks_to_skip--)
        return;
    sys(SYS_madvise, start, CHUNK_BYTES, MADV_HUGEPAGE);
    uint64_t began = clock_now();
    *(volatile char *)start = 0;
    bool slow = clock_now() - began > SLOW_HUGE_FAULT_TIME;
    chunks_to_skip = slow ? penalty : 0;
    penalty = slow ? size_min(4 * penalty, MOST_SMALL_PAGE_CHUNKS)
                   : size_max(penalty - penalty / 8, FIRST_SMALL_PAGE_CHUNKS);
}

static bool add_chunk(void)
{
    /* Addresses are not given back, so those of a failed attempt serve the next. */
    static uintptr_t start;
    if (!start && !(start = span_claim_addresses(CHUNK_BYTES, CHUNK_BYTES)))
        return false;
    size_t index = heap_unit_of(start) / CHUNK_UNITS;
    if (!area_ensure(&chunk_area, (index + 1) * sizeof(struct chunk)) ||
        !memory_map(start, CHUNK_BYTES))
        return false;
    if (huge_pages_pay())
        try_huge_page(start);
    chunk_count = index + 1;
    /* A small number that is read unaligned, with the zeros before it, can pass for an address, and
     * then always for one in the first bytes after such a boundary. */
    make_idle(index, start % (16 * MIB) ? UINT32_MAX : UINT32_MAX << 1, false);
    start = 0;
    return true;
}

uintptr_t unit_pool_take(size_t count, bool light_use, bool *zero)
{
    lock_acquire(&unit_pool_lock);
    /* In a large heap the saving is not worth a fault for each page. */
    bool spare_memory = light_use && !huge_pages_pay();
    size_t unit = find_run(count, spare_memory ? ABSENT : RESIDENT);
    if (!unit && !spare_memory) {
        retention_note_fresh(&retention, count * UNIT_BYTES);
        unit = find_run(count, ANY);
    }
    if (!unit) {
        add_chunk();
        unit = find_run(count, spare_memory ? ABSENT : ANY);
    }
    if (!unit)
        unit = find_run(count, ANY);
    if (unit) {
        struct chunk *chunk = chunk_at(unit / CHUNK_UNITS);
        uint32_t run = run_mask(unit, count);
        *zero = !(chunk->written & run);
        resident_bytes -= bit_count(chunk->resident & run) * UNIT_BYTES;
        *chunk = (struct chunk){chunk->idle & ~run, chunk->resident & ~run, chunk->written & ~run};
    }
    lock_release(&unit_pool_lock);
    return unit ? heap_range.start + unit * UNIT_BYTES : 0;
}

static void purge_chunk(size_t index)
{
    struct chunk *chunk = chunk_at(index);
    resident_bytes -= bit_count(chunk->resident) * UNIT_BYTES;
    note_candidate(index, ABSENT);
    while (chunk->resident) {
        size_t first = (size_t)__builtin_ctz(chunk->resident);
        size_t count = (size_t)__builtin_ctzll(~((uint64_t)chunk->resident >> first));
        uintptr_t start = heap_range.start + index * CHUNK_BYTES + first * UNIT_BYTES;
        /* Locked memory refuses, and keeps its contents. */
        if (memory_purge(start, count * UNIT_BYTES))
            chunk->written &= ~run_mask(first, count);
        chunk->resident &= ~run_mask(first, count);
    }
}

static size_t purge_down_to(size_t keep_bytes)
{
    size_t before = resident_bytes;
    while (resident_bytes > keep_bytes)
        purge_chunk(--resident_end);
    if (before > resident_bytes)
        retention_note_purge(&retention, before - resident_bytes);
    return before - resident_bytes;
}

void unit_pool_give(uintptr_t start, size_t count)
{
    size_t unit = heap_unit_of(start);
    lock_acquire(&unit_pool_lock);
    make_idle(unit / CHUNK_UNITS, run_mask(unit, count), true);
    chunk_at(unit / CHUNK_UNITS)->written |= run_mask(unit, count);
    size_t limit = retention_limit(&retention);
    if (resident_bytes > limit + size_min(limit / 4, CHUNK_BYTES))
        purge_down_to(limit);
    lock_release(&unit_pool_lock);
}

size_t unit_pool_purge(size_t bytes)
{
    lock_acquire(&unit_pool_lock);
    size_t purged = purge_down_to(size_minus(resident_bytes, bytes));
    lock_release(&unit_pool_lock);
    return purged;
}

size_t unit_pool_idle_bytes(void)
{
    return load_relaxed(&resident_bytes);
}
