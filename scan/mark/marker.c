#include "scan/mark/marker.h"

#include "heap/os/message.h"
#include "scan/mark/filter.h"
#include "scan/mark/verify.h"
#include "scan/roots/pages.h"

/* Long ranges are scanned a slice at a time, which bounds how much one scan can push. */
#define SLICE_BYTES (2 * KIB)
/* Slices overlap, for pointers that straddle two. */
#define OVERLAP_BYTES 16
/* A tag at every second byte and every word mangled, each touching two blocks. */
#define MOST_PUSHES ((SLICE_BYTES + OVERLAP_BYTES) * 2)
#define RESTING_STACK_BYTES (256 * KIB)
/* From this size on, a block is worth asking the kernel which of its pages exist. */
#define SPARSE_BYTES (4 * MIB)
/* In work.start: that has been asked. */
#define DENSE ((uintptr_t)1)

enum { PREFETCH_DEPTH = 32 };

/* The marker's hot fields, in registers while a loop runs. */
struct cursor {
    struct work *top;
    size_t marked_bytes;
    struct heap_range heap;
    uint64_t pattern;
    uint8_t youngest;
};

INLINE struct cursor cursor_open(const struct marker *marker)
{
    return (struct cursor){marker_entries(marker) + marker->top,
                           marker->marked_bytes,
                           {heap_range.start, load_acquire(&heap_range.bytes)},
                           filter_mangled_pattern(),
                           UINT8_MAX};
}

INLINE void cursor_close(struct marker *marker, const struct cursor *cursor)
{
    marker->top = (size_t)(cursor->top - marker_entries(marker));
    marker->marked_bytes = cursor->marked_bytes;
}

/* Who else may be writing mark bits, and whether the ages of the targets matter. */
enum manner { ALONE, SHARED, NOTING_AGES };

INLINE void mark_block(struct cursor *cursor, struct block block, enum manner manner)
{
    struct slot_bits *bits = &block.span->bits[block.slot / 64];
    uint64_t bit = slot_bit(block.slot);
    uint64_t marked = load_relaxed(&bits->marked);
    if (manner == NOTING_AGES && block.span->age < cursor->youngest)
        cursor->youngest = block.span->age;
    if ((marked | load_relaxed(&bits->free)) & bit)
        return;
    if (manner != SHARED)
        store_relaxed(&bits->marked, marked | bit);
    else if (__atomic_fetch_or(&bits->marked, bit, __ATOMIC_RELAXED) & bit)
        return;
    size_t bytes = load_relaxed(&block.span->slot_bytes);
    *cursor->top++ = (struct work){block.span->start + block.slot * bytes, bytes};
    cursor->marked_bytes += bytes;
}

INLINE void mark_address(struct cursor *cursor, uintptr_t address, enum manner manner)
{
    struct block block;
    size_t offset = address - cursor->heap.start;
    if (likely(offset < cursor->heap.bytes) && block_find_in(offset >> UNIT_SHIFT, address, &block))
        mark_block(cursor, block, manner);
}

/* An address in the last 8 bytes before a block may be that of a 1-based array. */
INLINE void mark_reference(struct cursor *cursor, uintptr_t address, enum manner manner)
{
    mark_address(cursor, address, manner);
    if (unlikely(address & 8))
        mark_address(cursor, address + 8, manner);
}

INLINE void scan_slice(struct cursor *cursor, const uint8_t *bytes, size_t count,
                       filter_function *filter, enum manner manner)
{
    if (DUSTPAN_CHECKING)
        verify_note_scan(bytes, count);
    uint64_t carry = 0;
    uint64_t possible = UINT64_MAX << FILTER_TAG_OFFSET;
    for (const uint8_t *end = bytes + count; bytes < end; bytes += FILTER_BYTES) {
        struct filtered found = filter(bytes, (size_t)(end - bytes), cursor->pattern);
        FOR_EACH_BIT(at, found.tags & (found.highs << 1 | carry) & possible)
            mark_reference(cursor, filter_address_at(bytes + at), manner);
        if (unlikely(found.mangled))
            FOR_EACH_BIT(word, found.mangled)
                mark_reference(cursor, filter_unmangle(((const uint64_t *)bytes)[word]), manner);
        carry = found.highs >> (FILTER_BYTES - 1);
        possible = UINT64_MAX;
    }
}

/* Makes room for the pushes of one slice, at worst by dropping work. */
static NOINLINE void make_room(struct marker *marker)
{
    size_t needed = (marker->top + MOST_PUSHES + PREFETCH_DEPTH + 1) * sizeof(struct work);
    if (!area_ensure(&marker->stack, needed)) {
        marker->overflowed = true;
        marker->top = marker->bottom = 0;
    }
}

INLINE struct work *room_limit(const struct marker *marker)
{
    return (struct work *)(marker->stack.bytes + marker->stack.mapped) - MOST_PUSHES -
           PREFETCH_DEPTH - 1;
}

void marker_push(struct marker *marker, struct work work)
{
    if (marker_entries(marker) + marker->top > room_limit(marker))
        make_room(marker);
    marker_entries(marker)[marker->top++] = work;
}

struct sparse_block {
    struct marker *marker;
    struct range range;
    size_t pushed_bytes;
};

static void push_pages(struct range pages, bool safe, void *context)
{
    (void)safe;
    struct sparse_block *block = context;
    pages.end += OVERLAP_BYTES;
    pages = range_overlap(pages, block->range);
    block->pushed_bytes += range_bytes(pages);
    marker_push(block->marker, (struct work){pages.start | DENSE, range_bytes(pages)});
}

static NOINLINE void push_existing_pages(struct marker *marker, struct work work)
{
    struct sparse_block block = {marker, {work.start, work.start + work.bytes}};
    struct range pages = {align_down(work.start, PAGE_BYTES),
                          align_up(block.range.end, PAGE_BYTES)};
    if (!pages_visit_private(pages, false, push_pages, &block))
        push_pages(pages, true, &block);
    marker->absent_bytes += size_minus(work.bytes, block.pushed_bytes);
}

/* Ranges wait in a short queue between the stack and the scan, while their memory is fetched. */
INLINE void step(struct marker *marker, size_t quota, filter_function *filter, enum manner manner)
{
    struct work queue[PREFETCH_DEPTH];
    size_t queued = 0;
    size_t taken = 0;
    struct cursor cursor = cursor_open(marker);
    struct work *bottom = marker_entries(marker) + marker->bottom;
    struct work *limit = room_limit(marker);
    for (size_t done = 0; done < quota;) {
        while (cursor.top > bottom && queued - taken < PREFETCH_DEPTH) {
            struct work next = *--cursor.top;
            __builtin_prefetch((const void *)next.start);
            __builtin_prefetch((const void *)(next.start + FILTER_BYTES - GRANULE_BYTES));
            queue[queued++ % PREFETCH_DEPTH] = next;
        }
        if (queued == taken)
            break;
        struct work work = queue[taken++ % PREFETCH_DEPTH];
        if (unlikely(work.bytes > SLICE_BYTES + OVERLAP_BYTES || cursor.top > limit)) {
            bool sparse = work.bytes >= SPARSE_BYTES && !(work.start & DENSE);
            cursor_close(marker, &cursor);
            if (sparse)
                push_existing_pages(marker, work);
            else if (work.bytes > SLICE_BYTES + OVERLAP_BYTES)
                marker_push(marker, (struct work){(work.start + SLICE_BYTES) | DENSE,
                                                  work.bytes - SLICE_BYTES});
            make_room(marker);
            work.bytes = sparse ? 0 : size_min(work.bytes, SLICE_BYTES + OVERLAP_BYTES);
            cursor = cursor_open(marker);
            bottom = marker_entries(marker) + marker->bottom;
            limit = room_limit(marker);
        }
        scan_slice(&cursor, (const uint8_t *)(work.start & ~DENSE), work.bytes, filter, manner);
        done += work.bytes + FILTER_BYTES;
    }
    cursor_close(marker, &cursor);
    while (queued > taken)
        marker_push(marker, queue[--queued % PREFETCH_DEPTH]);
    if (marker->top == marker->bottom)
        marker->top = marker->bottom = 0;
}

INLINE void scan(struct marker *marker, const uint8_t *bytes, size_t count, filter_function *filter)
{
    for (size_t at = 0; at < count; at += SLICE_BYTES) {
        if (unlikely(marker_entries(marker) + marker->top > room_limit(marker)))
            make_room(marker);
        struct cursor cursor = cursor_open(marker);
        scan_slice(&cursor, bytes + at, size_min(count - at, SLICE_BYTES + OVERLAP_BYTES), filter,
                   NOTING_AGES);
        cursor_close(marker, &cursor);
        marker->saw_young |= cursor.youngest < marker->young_age;
    }
}

/* The loops above, compiled once for each vector width. */
struct loops {
    void (*scan)(struct marker *marker, const uint8_t *bytes, size_t count);
    void (*step_alone)(struct marker *marker, size_t quota);
    void (*step_shared)(struct marker *marker, size_t quota);
};

#define DEFINE_LOOPS(name, target)                                                            \
    target static void scan_##name(struct marker *marker, const uint8_t *bytes, size_t count) \
    {                                                                                         \
        scan(marker, bytes, count, filter_##name);                                            \
    }                                                                                         \
    target static void step_alone_##name(struct marker *marker, size_t quota)                 \
    {                                                                                         \
        step(marker, quota, filter_##name, ALONE);                                            \
    }                                                                                         \
    target static void step_shared_##name(struct marker *marker, size_t quota)                \
    {                                                                                         \
        step(marker, quota, filter_##name, SHARED);                                           \
    }                                                                                         \
    static const struct loops loops_##name = {scan_##name, step_alone_##name, step_shared_##name}

DEFINE_LOOPS(sse2, );
DEFINE_LOOPS(avx2, TARGET_AVX2);
DEFINE_LOOPS(avx512, TARGET_AVX512);

static const struct loops *loops;

enum vector_width marker_widest_vectors(void)
{
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2"))
        return VECTORS_SSE2;
    return __builtin_cpu_supports("avx512bw") ? VECTORS_AVX512 : VECTORS_AVX2;
}

void marker_use_vectors(enum vector_width width)
{
    loops = (const struct loops *[]){&loops_sse2, &loops_avx2, &loops_avx512}[width];
}

bool marker_reset(struct marker *marker)
{
    if (!loops)
        marker_use_vectors(marker_widest_vectors());
    *marker = (struct marker){.stack = marker->stack};
    if (!marker->stack.limit)
        marker->stack.limit = 16 * GIB;
    return area_ensure(&marker->stack, RESTING_STACK_BYTES);
}

void marker_rest(struct marker *marker)
{
    area_shrink(&marker->stack, RESTING_STACK_BYTES);
}

void marker_scan(struct marker *marker, const void *bytes, size_t count)
{
    loops->scan(marker, bytes, count);
}

void marker_mark_block(struct marker *marker, struct block block)
{
    make_room(marker);
    struct cursor cursor = cursor_open(marker);
    mark_block(&cursor, block, ALONE);
    cursor_close(marker, &cursor);
}

void marker_step(struct marker *marker, size_t bytes, bool shared)
{
    (shared ? loops->step_shared : loops->step_alone)(marker, bytes);
}
