#include "scan/mark/marker.h"

#include "heap/declarations.h"
#include "heap/os/message.h"
#include "scan/mark/contents.h"
#include "scan/mark/verify.h"

#include <sys/platform/x86.h>

/* Long ranges are scanned a slice at a time, which bounds how much one scan can push. */
#define SLICE_BYTES (2 * KIB)
/* Slices overlap, for pointers that straddle two. */
#define OVERLAP_BYTES 16
/* How many words a scan of this many bytes can queue: a tag at every second byte and every word
 * mangled, each touching two blocks. */
#define MOST_FOUND(bytes) (2 * (bytes))
#define RANGE_STEP_BYTES (16 * KIB)

/* How far ahead in the queue a word's bits are fetched, and its blocks. */
enum {
    BITS_AHEAD = 12,
    BLOCKS_AHEAD = 4,
    LINE_BYTES = 64,
    WORDS_AHEAD = 2,
    NEAR_WORDS = 1,
    RUN_SLOTS_AHEAD = 96,
    MOST_LINES_FETCHED = 24
};

/* Who else may be writing bits, and whether the ages of the targets matter. */
enum manner { ALONE, SHARED, NOTING_AGES };

/* What a scan keeps in registers. */
struct scan {
    union work *tail; /* of the queue of words */
    struct heap_range heap;
    uint64_t pattern;
    uint8_t youngest;
    /* The word being visited: its addresses, and the slots that its own blocks point to. */
    uintptr_t base;
    size_t word_bytes;
    uint64_t reciprocal;
    uint64_t found;
    /* The processor drops a burst of fetches, so each line that is scanned fetches one more. */
    const char *ahead;
    size_t ahead_step;
    bool ahead_is_queued;
};

INLINE struct scan scan_open(const struct marker *marker)
{
    return (struct scan){.tail = marker->words.tail,
                         .heap = {heap_range.start, load_acquire(&heap_range.bytes)},
                         .pattern = filter_mangled_pattern(),
                         .youngest = UINT8_MAX};
}

INLINE void make_grey(struct scan *scan, struct block block, enum manner manner)
{
    struct slot_bits *bits = &block.span->bits[block.slot / 64];
    uint64_t bit = slot_bit(block.slot);
    uint64_t grey = load_relaxed(&bits->grey);
    if (manner == NOTING_AGES && block.span->age < scan->youngest)
        scan->youngest = block.span->age;
    if ((grey | load_relaxed(&bits->marked) | load_relaxed(&bits->free)) & bit)
        return;
    if (manner == SHARED)
        grey = __atomic_fetch_or(&bits->grey, bit, __ATOMIC_RELAXED);
    else
        store_relaxed(&bits->grey, grey | bit);
    *scan->tail = (union work){.bits = bits, .span = block.span};
    scan->tail += grey == 0;
}

/* `place` is where the address was read, or NULL. */
INLINE void follow_address(struct scan *scan, uintptr_t address, const uint8_t *place,
                           enum manner manner)
{
    struct block block;
    size_t offset = address - scan->heap.start;
    if (address - scan->base < scan->word_bytes)
        scan->found |= slot_bit((address - scan->base) * scan->reciprocal >> RECIPROCAL_SHIFT);
    else if (likely(offset < scan->heap.bytes) &&
             block_find_in(offset >> UNIT_SHIFT, address, &block) &&
             (likely(block.span == &SPAN_TABLE[offset >> UNIT_SHIFT]) ||
              !filter_is_stray(place, address, block)))
        make_grey(scan, block, manner);
}

/* An address in the last 8 bytes before a block may be that of a 1-based array. */
INLINE void follow(struct scan *scan, uintptr_t address, const uint8_t *place, enum manner manner)
{
    follow_address(scan, address, place, manner);
    if (unlikely(address & 8))
        follow_address(scan, address + 8, place, manner);
}

/* Which of a vector's bytes may be the tag of an address, and whether the byte before it is high.
 */
struct seam {
    uint64_t possible;
    uint64_t carry;
};

#define FIRST_VECTOR ((struct seam){UINT64_MAX << FILTER_TAG_OFFSET, 0})

/* If `expected` is given, that address is not followed, but set to 0 when it is found. */
INLINE struct seam scan_vector(struct scan *scan, const uint8_t *bytes, size_t count,
                               struct seam seam, uintptr_t *expected, filter_function *filter,
                               enum manner manner)
{
    if (DUSTPAN_CHECKING && seam.possible != UINT64_MAX)
        verify_note_scan(bytes, count);
    __builtin_prefetch(scan->ahead);
    scan->ahead += scan->ahead_step;
    struct filtered found = filter(bytes, count, scan->pattern);
    FOR_EACH_BIT(at, found.tags & (found.highs << 1 | seam.carry) & seam.possible) {
        uintptr_t address = filter_address_at(bytes + at);
        if (expected && likely(address == *expected))
            *expected = 0;
        else
            follow(scan, address, bytes + at - FILTER_TAG_OFFSET, manner);
    }
    if (unlikely(found.mangled))
        FOR_EACH_BIT(word, found.mangled)
            follow(scan, filter_unmangle(((const uint64_t *)bytes)[word]), NULL, manner);
    return (struct seam){UINT64_MAX, found.highs >> (FILTER_BYTES - 1)};
}

/* The queue must have room for MOST_FOUND(count). */
INLINE void scan_bytes(struct scan *scan, const uint8_t *bytes, size_t count,
                       filter_function *filter, enum manner manner)
{
    struct seam seam = FIRST_VECTOR;
    size_t at = 0;
    for (; count - at > FILTER_BYTES; at += FILTER_BYTES)
        seam = scan_vector(scan, bytes + at, size_max(count - at, FILTER_BYTES), seam, NULL, filter,
                           manner);
    scan_vector(scan, bytes + at, count - at, seam, NULL, filter, manner);
}

static NOINLINE void make_room(struct marker *marker, struct work_list *list, size_t count)
{
    marker->overflowed |= !work_make_room(list, count);
}

INLINE void ensure_room(struct marker *marker, struct scan *scan, size_t count)
{
    marker->words.tail = scan->tail;
    if (unlikely(work_room(&marker->words) <= count)) {
        make_room(marker, &marker->words, count + 1);
        scan->tail = marker->words.tail;
    }
}

void marker_push(struct marker *marker, struct work_list *list, union work work)
{
    if (!work_room(list))
        make_room(marker, list, 1);
    *list->tail++ = work;
}

static void push_range(struct marker *marker, uintptr_t start, size_t bytes)
{
    marker_push(marker, &marker->ranges, (union work){.start = start, .bytes = bytes});
}

/* ---- Ranges */

INLINE void scan_range(struct marker *marker, const uint8_t *bytes, size_t count,
                       filter_function *filter, enum manner manner)
{
    struct scan scan = scan_open(marker);
    for (size_t at = 0; at < count; at += SLICE_BYTES) {
        scan.ahead = (const char *)bytes + at + SLICE_BYTES / 2;
        scan.ahead_step = LINE_BYTES;
        ensure_room(marker, &scan, MOST_FOUND(SLICE_BYTES + OVERLAP_BYTES));
        scan_bytes(&scan, bytes + at, size_min(count - at, SLICE_BYTES + OVERLAP_BYTES), filter,
                   manner);
    }
    marker->words.tail = scan.tail;
    marker->saw_young |= scan.youngest < marker->young_age;
}

static void push_part(struct range part, void *marker)
{
    push_range(marker, part.start, range_bytes(part));
}

static void push_existing_pages(struct marker *marker, struct range range)
{
    size_t pushed = contents_visit_touched(range, push_part, marker);
    marker->absent_bytes += size_minus(range_bytes(range), pushed);
}

/* Scans the start of the newest range, and returns how many bytes that was. */
INLINE size_t visit_range(struct marker *marker, filter_function *filter, enum manner manner)
{
    union work *work = marker->ranges.tail - 1;
    const uint8_t *start = (const uint8_t *)work->start;
    size_t bytes = work->bytes;
    if (bytes > RANGE_STEP_BYTES + OVERLAP_BYTES) {
        *work = (union work){.start = work->start + RANGE_STEP_BYTES,
                             .bytes = bytes - RANGE_STEP_BYTES};
        bytes = RANGE_STEP_BYTES + OVERLAP_BYTES;
    } else if ((marker->ranges.tail = work) > marker->ranges.head) {
        for (size_t at = 0; at < size_min(work[-1].bytes, SLICE_BYTES / 4); at += LINE_BYTES)
            __builtin_prefetch((const char *)work[-1].start + at);
    }
    scan_range(marker, start, bytes, filter, manner);
    return bytes;
}

/* ---- Words */

static NOINLINE void push_long_slots(struct marker *marker, struct span *span, size_t word,
                                     uint64_t slots)
{
    while (slots) {
        struct range run = span_take_run(span, word, &slots);
        if (range_bytes(run) >= SPARSE_BYTES)
            push_existing_pages(marker, run);
        else
            push_range(marker, run.start, range_bytes(run));
    }
}

INLINE const char *base_of(union work work)
{
    return (const char *)work.span->start +
           (size_t)(work.bits - work.span->bits) * 64 * work.span->slot_bytes;
}

INLINE void prefetch_slots(const char *base, uint64_t slots, size_t slot_bytes, size_t most_lines)
{
    size_t lines = 0;
    FOR_EACH_BIT(slot, slots) {
        for (size_t at = 0; at < slot_bytes + LINE_BYTES - GRANULE_BYTES; at += LINE_BYTES) {
            __builtin_prefetch(base + slot * slot_bytes + at);
            if (++lines == most_lines)
                return;
        }
    }
}

INLINE void prefetch_blocks(union work work)
{
    prefetch_slots(base_of(work), load_relaxed(&work.bits->grey), work.span->slot_bytes,
                   MOST_LINES_FETCHED);
}

/* Returns those of the slots that were not marked before. */
INLINE uint64_t set_marks(struct slot_bits *bits, uint64_t slots, enum manner manner)
{
    uint64_t before = load_relaxed(&bits->marked);
    if (manner == SHARED)
        before = __atomic_fetch_or(&bits->marked, slots, __ATOMIC_RELAXED);
    else
        store_relaxed(&bits->marked, before | slots);
    return slots & ~before;
}

/* Lists mostly run through neighbouring slots. This scans a short block, and goes on for as long as
 * each points to the open slot that lies `step` away. No address waits for a load, so the processor
 * runs ahead. Returns the slots that it scanned. */
INLINE uint64_t scan_run(struct scan *scan, size_t slot, ptrdiff_t step, uint64_t open,
                         size_t slot_bytes, filter_function *filter, enum manner manner)
{
    ptrdiff_t stride = step * (ptrdiff_t)slot_bytes;
    uintptr_t block = scan->base + slot * slot_bytes;
    size_t room = 1 + (size_t)(step > 0 ? __builtin_ctzll(~(open >> slot >> 1))
                                        : __builtin_clzll(~(open << (63 - slot) << 1)));
    size_t count = 0;
    uintptr_t expected = 0;
    /* A queued word that is being fetched is a surer thing than this list's going on. */
    if (!scan->ahead_is_queued) {
        scan->ahead = (const char *)block + stride * RUN_SLOTS_AHEAD;
        scan->ahead_step = (size_t)stride;
    }
    for (; count < room && likely(!expected); count++, block += (uintptr_t)stride) {
        expected = block + (uintptr_t)stride;
        scan_vector(scan, (const uint8_t *)block, slot_bytes, FIRST_VECTOR, &expected, filter,
                    manner);
    }
    if (!expected)
        follow(scan, block, NULL, manner);
    uint64_t run = UINT64_MAX >> (64 - count);
    return run << (step > 0 ? slot : slot + 1 - count);
}

/* The blocks of a round do not wait for each other, so the processor overlaps them. */
INLINE uint64_t scan_rounds(struct marker *marker, struct scan *scan, uint64_t closed,
                            size_t slot_bytes, bool short_slots, filter_function *filter,
                            enum manner manner)
{
    uint64_t scanned = 0;
    if (short_slots)
        ensure_room(marker, scan, 64 * MOST_FOUND((size_t)FILTER_BYTES));
    for (uint64_t round, last = 0; (round = scan->found & ~(closed | scanned)); last = round) {
        scanned |= round;
        if (short_slots && (round == last << 1 || round == last >> 1)) {
            FOR_EACH_BIT(slot, round)
                scanned |= scan_run(scan, slot, round > last ? 1 : -1, ~(closed | scanned),
                                    slot_bytes, filter, manner);
            continue;
        }
        if (!short_slots)
            prefetch_slots((const char *)scan->base, round, slot_bytes, 32);
        FOR_EACH_BIT(slot, round) {
            const uint8_t *block = (const uint8_t *)scan->base + slot * slot_bytes;
            if (short_slots) {
                scan_vector(scan, block, slot_bytes, FIRST_VECTOR, NULL, filter, manner);
            } else {
                ensure_room(marker, scan, MOST_FOUND(slot_bytes));
                scan_bytes(scan, block, slot_bytes, filter, manner);
            }
        }
    }
    return scanned;
}

/* Scans a word's grey blocks, and all in the word that they lead to. Returns their bytes. Two
 * markers may scan the same block, which only costs time. */
INLINE size_t visit_word(struct marker *marker, struct scan *scan, union work work,
                         filter_function *filter, enum manner manner, bool any_pointer_free)
{
    struct span *span = work.span;
    size_t word = (size_t)(work.bits - span->bits);
    size_t slot_bytes = load_relaxed(&span->slot_bytes);
    uint64_t pointer_free = any_pointer_free ? span_word_pointer_free(span, word) : 0;
    uint64_t grey = load_relaxed(&work.bits->grey);
    if (manner == SHARED)
        grey = __atomic_exchange_n(&work.bits->grey, 0, __ATOMIC_RELAXED);
    else
        store_relaxed(&work.bits->grey, 0);
    if (unlikely(slot_bytes > SLICE_BYTES)) {
        grey = set_marks(work.bits, grey, manner);
        push_long_slots(marker, span, word, grey & ~pointer_free);
        return bit_count(grey) * slot_bytes;
    }
    uint64_t closed = load_relaxed(&work.bits->marked) | load_relaxed(&work.bits->free) |
                      ~span_word_mask(span, word) | pointer_free;
    scan->base = span->start + word * 64 * slot_bytes;
    scan->word_bytes = size_min(64 * slot_bytes, span->start + span->extent - scan->base);
    scan->reciprocal = span->reciprocal;
    scan->found = grey;
    /* The first call is compiled without the inner loops. */
    uint64_t scanned = slot_bytes <= FILTER_BYTES
                           ? scan_rounds(marker, scan, closed, slot_bytes, true, filter, manner)
                           : scan_rounds(marker, scan, closed, slot_bytes, false, filter, manner);
    scanned |= scan->found & pointer_free;
    return bit_count(set_marks(work.bits, scanned, manner)) * slot_bytes;
}

INLINE void prefetch_ahead(const struct marker *marker, struct scan *scan)
{
    const union work *head = marker->words.head;
    if (head + BITS_AHEAD < scan->tail) {
        __builtin_prefetch(head[BITS_AHEAD].bits);
        __builtin_prefetch(head[BITS_AHEAD].span);
    }
    if (head + BLOCKS_AHEAD < scan->tail)
        prefetch_blocks(head[BLOCKS_AHEAD]);
    /* Where visits have been taking in much of their word, all of a later one is fetched. */
    bool dense = head + WORDS_AHEAD < scan->tail &&
                 marker->typical_visit_bytes >= 8 * head[WORDS_AHEAD].span->slot_bytes;
    scan->ahead = dense ? base_of(head[WORDS_AHEAD]) : (const char *)head;
    scan->ahead_step = dense ? LINE_BYTES : 0;
    scan->ahead_is_queued = dense;
}

INLINE bool is_near(union work work, const char *base)
{
    size_t reach = NEAR_WORDS * 64 * work.span->slot_bytes;
    return (size_t)(base_of(work) - base) + reach <= 2 * reach;
}

INLINE size_t visit_words(struct marker *marker, size_t quota, filter_function *filter,
                          enum manner manner, bool any_pointer_free)
{
    struct work_list *words = &marker->words;
    struct scan scan = scan_open(marker);
    size_t done = 0;
    const char *last = NULL; /* the word just visited, if it has queued others */
    while (done < quota && words->head < scan.tail && !work_count(&marker->ranges)) {
        /* A word next door is still in the cache, or on its way there. */
        bool next_door = last && scan.tail > words->head && is_near(scan.tail[-1], last);
        if (!next_door)
            prefetch_ahead(marker, &scan);
        scan.ahead_is_queued &= words->head + WORDS_AHEAD < scan.tail;
        union work work = next_door ? *--scan.tail : *words->head++;
        size_t queued = (size_t)(scan.tail - words->head);
        size_t bytes = visit_word(marker, &scan, work, filter, manner, any_pointer_free);
        last = (size_t)(scan.tail - words->head) > queued ? base_of(work) : NULL;
        marker->marked_bytes += bytes;
        bytes = size_min(bytes, RANGE_STEP_BYTES);
        marker->typical_visit_bytes +=
            bytes / 8 - (next_door ? 0 : marker->typical_visit_bytes / 8);
        done += bytes + 4 * (size_t)LINE_BYTES;
    }
    words->tail = scan.tail;
    return done;
}

INLINE void step(struct marker *marker, size_t quota, filter_function *filter, enum manner manner,
                 bool any_pointer_free)
{
    for (size_t done = 0; done < quota && marker_depth(marker);)
        done += work_count(&marker->ranges)
                    ? visit_range(marker, filter, manner) + LINE_BYTES
                    : visit_words(marker, quota - done, filter, manner, any_pointer_free);
    /* Keeps a short queue in the same few cache lines. */
    if (marker->words.head - (union work *)marker->words.storage.bytes >
        (ptrdiff_t)(2 * work_count(&marker->words)))
        make_room(marker, &marker->words, 0);
}

/* The loops above, compiled once for each vector width. Only a program that has pointer-free
 * blocks gets the loops that look for them. */
struct loops {
    void (*scan)(struct marker *marker, const uint8_t *bytes, size_t count);
    void (*step[2][2])(struct marker *marker, size_t quota); /* [any_pointer_free][shared] */
};

#define DEFINE_STEP(function, name, target, manner, any_pointer_free)         \
    target static void function##_##name(struct marker *marker, size_t quota) \
    {                                                                         \
        step(marker, quota, filter_##name, manner, any_pointer_free);         \
    }

#define DEFINE_LOOPS(name, target)                                                            \
    target static void scan_##name(struct marker *marker, const uint8_t *bytes, size_t count) \
    {                                                                                         \
        scan_range(marker, bytes, count, filter_##name, NOTING_AGES);                         \
    }                                                                                         \
    DEFINE_STEP(step_alone, name, target, ALONE, false)                                       \
    DEFINE_STEP(step_shared, name, target, SHARED, false)                                     \
    DEFINE_STEP(skip_alone, name, target, ALONE, true)                                        \
    DEFINE_STEP(skip_shared, name, target, SHARED, true)                                      \
    static const struct loops loops_##name = {                                                \
        scan_##name,                                                                          \
        {{step_alone_##name, step_shared_##name}, {skip_alone_##name, skip_shared_##name}}}

DEFINE_LOOPS(sse2, );
DEFINE_LOOPS(avx2, TARGET_AVX2);
DEFINE_LOOPS(avx512, TARGET_AVX512);

static const struct loops *loops;

enum vector_width marker_widest_vectors(void)
{
    if (!CPU_FEATURE_ACTIVE(AVX2) || !CPU_FEATURE_ACTIVE(BMI2))
        return VECTORS_SSE2;
    return CPU_FEATURE_ACTIVE(AVX512BW) ? VECTORS_AVX512 : VECTORS_AVX2;
}

void marker_use_vectors(enum vector_width width)
{
    loops = (const struct loops *[]){&loops_sse2, &loops_avx2, &loops_avx512}[width];
}

bool marker_reset(struct marker *marker)
{
    if (!loops)
        marker_use_vectors(marker_widest_vectors());
    *marker = (struct marker){.words = marker->words, .ranges = marker->ranges};
    bool ready = work_reset(&marker->words);
    return work_reset(&marker->ranges) && ready;
}

void marker_rest(struct marker *marker)
{
    work_rest(&marker->words);
    work_rest(&marker->ranges);
}

void marker_scan(struct marker *marker, const void *bytes, size_t count)
{
    loops->scan(marker, bytes, count);
}

void marker_mark_block(struct marker *marker, struct block block)
{
    struct scan scan = scan_open(marker);
    ensure_room(marker, &scan, 1);
    make_grey(&scan, block, ALONE);
    marker->words.tail = scan.tail;
}

void marker_step(struct marker *marker, size_t bytes, bool shared)
{
    loops->step[load_relaxed(&declarations.any_pointer_free)][shared](marker, bytes);
}
