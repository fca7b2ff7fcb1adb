/* Vocabulary shared by all code that runs inside the host process. */
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#define PAGE_BYTES ((size_t)4096)
#define HUGE_PAGE_BYTES (2 * MIB)

#define likely(truth) __builtin_expect(!!(truth), 1)
#define unlikely(truth) __builtin_expect(!!(truth), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#define INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
/* Neither the function nor its callers are compiled with knowledge of the other. clang assumes no
 * more than the ABI about registers, and leaves the signature of a `used` function alone. */
#if __has_attribute(noipa)
#define OPAQUE __attribute__((noipa))
#else
#define OPAQUE __attribute__((noinline, used))
#endif
/* For large variables that start as zero. Kept apart, they leave the others on few pages. */
#define BULKY __attribute__((section(".bss.bulky")))

/* Dynamic TLS allocates on first use, which an allocator cannot afford. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* For fields that another thread may read or write at any time. */
#define load_relaxed(place) __atomic_load_n(place, __ATOMIC_RELAXED)
#define store_relaxed(place, value) __atomic_store_n(place, value, __ATOMIC_RELAXED)
#define load_acquire(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define store_release(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define add_relaxed(place, amount) __atomic_add_fetch(place, amount, __ATOMIC_RELAXED)

/* Visits the index of each set bit of a 64-bit mask, lowest first. */
#define FOR_EACH_BIT(index, mask)                                       \
    for (uint64_t index##_left = (mask), index;                         \
         index##_left && (index = __builtin_ctzll(index##_left), true); \
         index##_left &= index##_left - 1)

/* For `return only_register_left(result)`: clears the other general registers that a caller does
 * not expect to be kept, so that no address stays behind in them. */
INLINE void *only_register_left(void *result)
{
    __asm__ volatile(".irp name,ecx,edx,esi,edi,r8d,r9d,r10d,r11d\nxor %%\\name, %%\\name\n.endr"
                     : "+a"(result)
                     :
                     : "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "cc", "memory");
    return result;
}

/* The addresses from start up to, but not including, end. */
struct range {
    uintptr_t start;
    uintptr_t end;
};

INLINE size_t size_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

INLINE size_t size_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* a - b, or 0 where that would wrap. */
INLINE size_t size_minus(size_t a, size_t b)
{
    return a > b ? a - b : 0;
}

INLINE uintptr_t align_down(uintptr_t value, size_t power_of_two)
{
    return value & ~(power_of_two - 1);
}

INLINE uintptr_t align_up(uintptr_t value, size_t power_of_two)
{
    return align_down(value + power_of_two - 1, power_of_two);
}

INLINE unsigned bit_count(uint64_t mask)
{
    return (unsigned)__builtin_popcountll(mask);
}

INLINE bool range_has(struct range range, uintptr_t address)
{
    return address >= range.start && address < range.end;
}

INLINE bool range_is_empty(struct range range)
{
    return range.start >= range.end;
}

INLINE size_t range_bytes(struct range range)
{
    return size_minus(range.end, range.start);
}

INLINE struct range range_overlap(struct range a, struct range b)
{
    return (struct range){size_max(a.start, b.start), size_min(a.end, b.end)};
}
