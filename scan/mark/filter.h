/* The vector filter. One pass over 64 bytes finds every form of reference that reclaiming honours:
 * a heap address at any alignment and with any tag in its top 17 bits, by the two bytes that all
 * such addresses share, and an aligned word that setjmp has mangled. */
#pragma once

#include "heap/os/zone.h"
#include "heap/span.h"

#include <immintrin.h>
#include <string.h>

enum {
    FILTER_BYTES = 64,
    FILTER_POINTER_BYTES = 6,
    FILTER_TAG_OFFSET = 5, /* of ZONE_TAG in an address; the byte before it has its top bit set */
    MANGLE_ROTATION = 17,
};

#define TARGET_AVX512 __attribute__((target("avx512f,avx512bw,bmi,bmi2")))
#define TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2")))

INLINE uint64_t rotate_left(uint64_t word, unsigned bits)
{
    return word << bits | word >> (64 - bits);
}

/* The bits that all mangled heap addresses have in common. */
#define MANGLED_MASK rotate_left(~(HEAP_END - HEAP_START - 1), MANGLE_ROTATION)

/* glibc's pointer guard, the same in all threads. */
INLINE uint64_t filter_guard(void)
{
    uint64_t guard;
    __asm__("mov %%fs:0x30, %0" : "=r"(guard));
    return guard;
}

INLINE uint64_t filter_mangled_pattern(void)
{
    return rotate_left(HEAP_START ^ filter_guard(), MANGLE_ROTATION) & MANGLED_MASK;
}

INLINE uintptr_t filter_unmangle(uint64_t word)
{
    return rotate_left(word, 64 - MANGLE_ROTATION) ^ filter_guard();
}

/* The address whose tag byte is at `tag`, without whatever lies above it. */
INLINE uintptr_t filter_address_at(const uint8_t *tag)
{
    uint32_t low;
    memcpy(&low, tag - FILTER_TAG_OFFSET, sizeof low);
    return TAGGED_START | (uintptr_t)tag[-1] << 32 | low;
}

/* In a large array of random numbers, some pass for a tagged or unaligned pointer deep into each
 * big block. Those must not keep one that the program has freed: they would use up the allowance
 * for stale pointers that a real one needs. `place` may be NULL. */
INLINE bool filter_is_stray(const uint8_t *place, uintptr_t address, struct block block)
{
    return (load_relaxed(&block.span->disowned) & slot_bit(block.slot)) && place &&
           address - block_start(block) >= UNIT_BYTES &&
           ((uintptr_t)place % sizeof address || *(const uintptr_t *)place >> 47);
}

struct filtered {
    uint64_t tags;    /* a bit for each byte that is ZONE_TAG, its top bit aside */
    uint64_t highs;   /* a bit for each byte with its top bit set */
    unsigned mangled; /* a bit for each word that may be a mangled address */
};

/* `count` is a multiple of 16, and nothing past it is read. */
typedef struct filtered filter_function(const uint8_t *bytes, size_t count, uint64_t pattern);

INLINE struct filtered filter_sse2(const uint8_t *bytes, size_t count, uint64_t pattern)
{
    struct filtered found = {0};
    for (size_t at = 0; at < size_min(count, FILTER_BYTES); at += 16) {
        __m128i data = _mm_loadu_si128((const __m128i *)(bytes + at));
        __m128i tags = _mm_cmpeq_epi8(data & _mm_set1_epi8(0x7f), _mm_set1_epi8(ZONE_TAG));
        __m128i halves = _mm_cmpeq_epi32(data & _mm_set1_epi64x((long)MANGLED_MASK),
                                         _mm_set1_epi64x((long)pattern));
        __m128i words = halves & _mm_slli_epi64(halves, 32);
        found.tags |= (uint64_t)_mm_movemask_epi8(tags) << at;
        found.highs |= (uint64_t)_mm_movemask_epi8(data) << at;
        found.mangled |= (unsigned)_mm_movemask_pd((__m128d)words) << at / 8;
    }
    return found;
}

TARGET_AVX2 INLINE struct filtered filter_avx2(const uint8_t *bytes, size_t count, uint64_t pattern)
{
    struct filtered found = {0};
    for (size_t at = 0; at < size_min(count, FILTER_BYTES); at += 32) {
        __m256i data = count - at < 32
                           ? _mm256_zextsi128_si256(_mm_loadu_si128((const __m128i *)(bytes + at)))
                           : _mm256_loadu_si256((const __m256i *)(bytes + at));
        __m256i tags = _mm256_cmpeq_epi8(data & _mm256_set1_epi8(0x7f), _mm256_set1_epi8(ZONE_TAG));
        __m256i words = _mm256_cmpeq_epi64(data & _mm256_set1_epi64x((long)MANGLED_MASK),
                                           _mm256_set1_epi64x((long)pattern));
        found.tags |= (uint64_t)(uint32_t)_mm256_movemask_epi8(tags) << at;
        found.highs |= (uint64_t)(uint32_t)_mm256_movemask_epi8(data) << at;
        found.mangled |= (unsigned)_mm256_movemask_pd((__m256d)words) << at / 8;
    }
    found.mangled &= (1u << size_min(count, FILTER_BYTES) / 8) - 1;
    return found;
}

TARGET_AVX512 INLINE struct filtered filter_avx512(const uint8_t *bytes, size_t count,
                                                   uint64_t pattern)
{
    __mmask8 words = (__mmask8)_bzhi_u32(0xff, (unsigned)size_min(count, FILTER_BYTES) / 8);
    __m512i data = _mm512_maskz_loadu_epi64(words, bytes);
    return (struct filtered){
        _mm512_cmpeq_epi8_mask(data & _mm512_set1_epi8(0x7f), _mm512_set1_epi8(ZONE_TAG)),
        _mm512_movepi8_mask(data),
        _mm512_mask_cmpeq_epi64_mask(words, data & _mm512_set1_epi64((long)MANGLED_MASK),
                                     _mm512_set1_epi64((long)pattern))};
}

typedef void reference_visitor(const uint8_t *place, uintptr_t address, bool mangled,
                               const void *context);

/* Visits all that may be a reference in bytes that are aligned to 16 at both ends. */
INLINE void filter_each_reference(const uint8_t *bytes, size_t count, reference_visitor *visit,
                                  const void *context)
{
    uint64_t pattern = filter_mangled_pattern();
    for (size_t at = 0; at < count; at += FILTER_BYTES) {
        struct filtered found = filter_sse2(bytes + at, count - at, pattern);
        FOR_EACH_BIT(tag, found.tags & (at ? UINT64_MAX : UINT64_MAX << FILTER_TAG_OFFSET))
            visit(bytes + at + tag - FILTER_TAG_OFFSET, filter_address_at(bytes + at + tag), false,
                  context);
        FOR_EACH_BIT(word, found.mangled)
            visit(bytes + at + 8 * word, filter_unmangle(((const uint64_t *)(bytes + at))[word]),
                  true, context);
    }
}

/* The next plain heap address in a buffer of any length, or 0. Leaves *cursor one byte past its
 * start. */
uintptr_t filter_next_pointer(const uint8_t **cursor, const uint8_t *end);
