/* The filter and the scanning loops, at every vector width that the CPU has. */
#include "heap/os/proc.h"
#include "scan/mark/filter.h"
#include "scan/mark/mark.h"
#include "tests/unit/support/fixture.h"

#include <sys/mman.h>

/* Long enough for two boundaries between slices. */
enum { BUFFER_BYTES = 4096 + 208, TARGET_COUNT = 200, REQUEST_BYTES = 40 };

enum manner { AS_ROOT, AS_BLOCK, AS_SHARED_BLOCK, MANNER_COUNT };
enum form { BASE, INTERIOR, PAST_END, BEFORE_START, LOW_TAG, HIGH_TAG, MANGLED, FORM_COUNT };

/* Ends at an unreadable page. */
static uint8_t *new_buffer(void)
{
    size_t bytes = align_up(BUFFER_BYTES, PAGE_BYTES);
    uint8_t *pages = mmap(NULL, bytes + PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(mprotect(pages, bytes, PROT_READ | PROT_WRITE), 0);
    return pages + bytes - BUFFER_BYTES;
}

static void for_each_way(void (*check)(uint8_t *buffer, enum manner manner))
{
    uint8_t *buffer = new_buffer();
    for (enum vector_width width = VECTORS_SSE2; width <= marker_widest_vectors(); width++) {
        marker_use_vectors(width);
        for (enum manner manner = AS_ROOT; manner < MANNER_COUNT; manner++)
            check(buffer, manner);
    }
}

static void scan(const uint8_t *bytes, size_t count, enum manner manner)
{
    unmark_all();
    if (manner == AS_ROOT)
        marker_scan(&mark_leader, bytes, count);
    else
        marker_push(&mark_leader, &mark_leader.ranges,
                    (union work){.start = (uintptr_t)bytes, .bytes = count});
    marker_step(&mark_leader, SIZE_MAX, manner == AS_SHARED_BLOCK);
}

static uint64_t reference_to(const void *target, enum form form)
{
    uint64_t address = (uintptr_t)target;
    uint64_t mangled = address ^ filter_guard();
    const uint64_t forms[] = {[BASE] = address,
                              [INTERIOR] = address + random_below(REQUEST_BYTES),
                              [PAST_END] = address + REQUEST_BYTES,
                              [BEFORE_START] = address - 1 - random_below(8),
                              [LOW_TAG] = address | random_below(16),
                              [HIGH_TAG] = address | random_word() << 47,
                              [MANGLED] = mangled << 17 | mangled >> 47};
    return forms[form];
}

static char *targets[TARGET_COUNT];

static void check_every_place(uint8_t *buffer, enum manner manner)
{
    for (enum form form = BASE; form < FORM_COUNT; form++) {
        size_t stride = form == MANGLED ? sizeof(uint64_t) : 1;
        /* The top two bytes of an address may lie past the end. */
        for (size_t at = 0; at + FILTER_POINTER_BYTES <= BUFFER_BYTES; at += stride) {
            uint64_t word = reference_to(targets[0], form);
            size_t bytes = size_min(sizeof word, BUFFER_BYTES - at);
            memcpy(buffer + at, &word, bytes);
            scan(buffer, BUFFER_BYTES, manner);
            if (!is_marked(targets[0]))
                fail_msg("missed form %d at offset %zu in manner %d", form, at, manner);
            memset(buffer + at, 0, bytes);
        }
    }
    scan(buffer, BUFFER_BYTES, manner);
    assert_false(is_marked(targets[0]));
}

TEST(marker_finds_every_form_at_every_offset)
{
    fixture_start();
    targets[0] = take(REQUEST_BYTES);
    for_each_way(check_every_place);
}

static void model_reference(uint64_t address, bool *expected)
{
    if (!heap_has(address))
        return;
    for (size_t at = 0; at < TARGET_COUNT; at++)
        expected[at] |=
            address + 8 >= (uintptr_t)targets[at] &&
            address <= (uintptr_t)targets[at] + heap_usable_bytes(block_of(targets[at]));
}

static uint64_t model_address_at(const uint8_t *bytes)
{
    uint64_t word = 0;
    memcpy(&word, bytes, FILTER_POINTER_BYTES);
    return word << 17 >> 17;
}

/* References among noise that is rich in the bytes which the filter looks for. */
static void fill_with_near_misses(uint8_t *bytes, size_t count)
{
    for (size_t at = 0; at < count; at++)
        bytes[at] = random_below(3) ? (uint8_t)random_word() : ZONE_TAG;
    for (size_t left = count / 40 + 1; left > 0 && count >= sizeof(uint64_t); left--) {
        uint64_t word = reference_to(targets[random_below(TARGET_COUNT)], random_below(FORM_COUNT));
        word ^= random_below(3) ? 0 : (uint64_t)1 << random_below(64);
        size_t at = random_below(count - sizeof word + 1);
        memcpy(bytes + (random_below(2) ? at : align_down(at, sizeof word)), &word, sizeof word);
    }
}

static void check_against_model(uint8_t *buffer, enum manner manner)
{
    for (size_t count = GRANULE_BYTES; count <= BUFFER_BYTES; count += GRANULE_BYTES) {
        uint8_t *bytes = buffer + BUFFER_BYTES - count;
        fill_with_near_misses(bytes, count);
        bool expected[TARGET_COUNT] = {0};
        for (size_t at = 0; at + FILTER_POINTER_BYTES <= count; at++)
            model_reference(model_address_at(bytes + at), expected);
        for (const uint64_t *word = (void *)bytes; word < (uint64_t *)(bytes + count); word++)
            model_reference((*word >> 17 | *word << 47) ^ filter_guard(), expected);
        scan(bytes, count, manner);
        for (size_t at = 0; at < TARGET_COUNT; at++)
            assert_int_equal(is_marked(targets[at]), expected[at]);
    }
}

static void take_targets(void)
{
    static const size_t sizes[] = {REQUEST_BYTES, 47, 1000, 30000, LARGE_REQUEST_BYTES};
    fixture_start();
    for (size_t at = 0; at < TARGET_COUNT; at++)
        targets[at] = take(sizes[at < 20 ? at % COUNT_OF(sizes) : at % 3]);
}

TEST(marker_marks_what_a_bytewise_model_does)
{
    take_targets();
    for_each_way(check_against_model);
}

TEST(filter_lists_the_pointers_of_a_buffer_of_any_length)
{
    take_targets();
    const uint8_t *end = new_buffer() + BUFFER_BYTES;
    for (size_t count = 0; count < 1000; count++) {
        const uint8_t *cursor = end - count;
        fill_with_near_misses((uint8_t *)cursor, count);
        if (count % 3 == 0 && count >= FILTER_POINTER_BYTES)
            memcpy((uint8_t *)end - FILTER_POINTER_BYTES, &targets[0], FILTER_POINTER_BYTES);
        for (const uint8_t *at = cursor; at + FILTER_POINTER_BYTES <= end; at++)
            if (heap_has(model_address_at(at))) {
                assert_int_equal(filter_next_pointer(&cursor, end), model_address_at(at));
                assert_ptr_equal(cursor, at + 1);
            }
        assert_int_equal(filter_next_pointer(&cursor, end), 0);
    }
}

TEST(marker_does_not_trace_through_a_free_slot)
{
    fixture_start();
    void **freed = take(REQUEST_BYTES);
    void *target = *freed = take(1000);
    mark_from(&(void *){freed}, 1);
    assert_true(is_marked(target));
    give(freed);
    mark_from(&(void *){freed}, 1);
    assert_false(is_marked(target));
}

static bool marks_from_offset(const char *target, uint64_t word, size_t misalignment)
{
    _Alignas(16) uint8_t bytes[32] = {0};
    memcpy(bytes + misalignment, &word, sizeof word);
    scan(bytes, sizeof bytes, AS_ROOT);
    return is_marked(target);
}

TEST(marker_passes_over_only_stray_references_to_a_disowned_block)
{
    fixture_start();
    char *big = take(MIB);
    uint64_t deep = (uintptr_t)big + MIB / 2;
    uint64_t tag = (uint64_t)0x4050 << 48;
    for (int disowned = 0; disowned <= 1; disowned++) {
        assert_true(marks_from_offset(big, deep, 0));
        assert_true(marks_from_offset(big, (uintptr_t)big | tag, 3));
        assert_int_equal(marks_from_offset(big, deep, 3), !disowned);
        assert_int_equal(marks_from_offset(big, deep | tag, 0), !disowned);
        heap_disown(big);
    }
}

TEST(marker_leaves_the_untouched_pages_of_a_huge_block_alone)
{
    fixture_start();
    char *huge = take(256 * MIB);
    /* Unaligned, so that the first lies across two pages. */
    static const size_t offsets[] = {PAGE_BYTES - 3, 100 * MIB, 256 * MIB - sizeof(void *)};
    for (size_t at = 0; at < COUNT_OF(offsets); at++) {
        targets[at] = take(REQUEST_BYTES);
        memcpy(huge + offsets[at], &targets[at], sizeof(void *));
    }
    mark_from(&(void *){huge}, 1);
    for (size_t at = 0; at < COUNT_OF(offsets); at++)
        assert_true(is_marked(targets[at]));
    if (proc_number_after(proc_open("meminfo"), "SwapTotal:", 0))
        unit_skip("with swap, telling untouched pages takes a stopped world");
    assert_true(resident_bytes(huge, 256 * MIB) < 16 * MIB);
}
