#include "heap/os/memory.h"

#include "heap/os/sys.h"

#include <sys/mman.h>

#define AREA_STEP_BYTES (64 * KIB)
#define PIECE_BYTES (256 * KIB)
#define CACHE_LINE_BYTES 64

static uintptr_t next_address = META_START;

/* The next free byte of the piece that small requests are cut from. Pieces are aligned to their
 * size, so this one word also tells where the piece ends. */
static uintptr_t piece_cursor;

bool memory_map(uintptr_t start, size_t bytes)
{
    long got = sys(SYS_mmap, start, bytes, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    /* Kernels before 4.17 take the address as a hint. */
    if (got >= 0 && (uintptr_t)got != start)
        sys(SYS_munmap, got, bytes);
    return (uintptr_t)got == start;
}

bool memory_renew(uintptr_t start, size_t bytes)
{
    return sys(SYS_mmap, start, bytes, PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) >= 0;
}

bool memory_unmap(uintptr_t start, size_t bytes)
{
    return sys(SYS_munmap, start, bytes) == 0;
}

bool memory_purge(uintptr_t start, size_t bytes)
{
    return sys(SYS_madvise, start, bytes, MADV_DONTNEED) == 0;
}

bool memory_mappings_are_scarce(void)
{
    /* Shared mappings never merge. */
    long probes[4];
    bool scarce = false;
    for (size_t at = 0; at < COUNT_OF(probes); at++) {
        probes[at] = sys(SYS_mmap, 0, PAGE_BYTES, PROT_NONE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        scarce |= probes[at] == -ENOMEM;
    }
    for (size_t at = 0; at < COUNT_OF(probes); at++)
        if (probes[at] >= 0)
            memory_unmap((uintptr_t)probes[at], PAGE_BYTES);
    return scarce;
}

static uintptr_t claim_addresses(size_t bytes)
{
    bytes = align_up(bytes, PIECE_BYTES);
    uintptr_t start = load_relaxed(&next_address);
    do {
        if (bytes > META_END - start)
            return 0;
    } while (!__atomic_compare_exchange_n(&next_address, &start, start + bytes, false,
                                          __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    return start;
}

static uintptr_t map_anywhere(size_t bytes)
{
    uintptr_t start = claim_addresses(bytes);
    return start && memory_map(start, align_up(bytes, PIECE_BYTES)) ? start : 0;
}

void *memory_take(size_t bytes)
{
    if (bytes > PIECE_BYTES / 2)
        return (void *)map_anywhere(bytes);
    size_t alignment = bytes % PAGE_BYTES == 0 ? PAGE_BYTES : CACHE_LINE_BYTES;
    uintptr_t cursor = load_relaxed(&piece_cursor);
    for (;;) {
        uintptr_t start = align_up(cursor, alignment);
        if (start + bytes > align_up(cursor, PIECE_BYTES))
            break;
        if (__atomic_compare_exchange_n(&piece_cursor, &cursor, start + bytes, false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return (void *)start;
    }
    uintptr_t piece = map_anywhere(PIECE_BYTES);
    if (piece)
        store_relaxed(&piece_cursor, piece + bytes);
    return (void *)piece;
}

bool area_grow(struct area *area, size_t bytes)
{
    if (bytes > area->limit)
        return false;
    if (!area->bytes)
        area->bytes = (char *)claim_addresses(area->limit);
    bytes = align_up(size_max(bytes, size_min(area->mapped + area->mapped / 4, area->limit)),
                     AREA_STEP_BYTES);
    if (!area->bytes || !memory_map((uintptr_t)area->bytes + area->mapped, bytes - area->mapped))
        return false;
    store_release(&area->mapped, bytes);
    return true;
}

void area_shrink(struct area *area, size_t bytes)
{
    bytes = align_up(bytes, AREA_STEP_BYTES);
    if (bytes < area->mapped && memory_unmap((uintptr_t)area->bytes + bytes, area->mapped - bytes))
        area->mapped = bytes;
}
