#include "scan/copy/quarantine.h"

#include "heap/os/lock.h"
#include "heap/os/memory.h"
#include "heap/os/message.h"
#include "heap/os/sys.h"
#include "heap/settings.h"
#include "heap/sweep.h"

#include <string.h>
#include <sys/mman.h>

/* Just below the heap, where nothing is ever mapped. */
#define POISON (HEAP_START - GIB)
/* Sealed pages cost mappings, so the number of spans is bounded as well. */
enum { COLLECTIONS_SERVED = 16, MOST_ENTRIES = 2048 };

/* The slots count as allocated and held, so neither the allocator nor a sweep touches them. */
struct entry {
    struct span *span;
    uint32_t epoch;
    uint16_t sealed_pages;
    uint64_t slots[MOST_SPAN_WORDS];
};

/* A ring. */
static struct area queue = {.limit = MOST_ENTRIES * sizeof(struct entry)};
static size_t added;
static size_t expired;

static struct entry *entry_at(size_t number)
{
    return (struct entry *)queue.bytes + number % MOST_ENTRIES;
}

static bool has_slot(const struct entry *entry, size_t slot)
{
    return entry->slots[slot / 64] & slot_bit(slot);
}

static void protect(const struct entry *entry, int protection)
{
    for (unsigned pages = entry->sealed_pages; pages;) {
        unsigned above = pages + (pages & -pages);
        size_t first = (size_t)__builtin_ctz(pages);
        sys(SYS_mprotect, entry->span->start + first * PAGE_BYTES,
            ((size_t)__builtin_ctz(above) - first) * PAGE_BYTES, protection);
        pages &= above;
    }
}

static void seal(struct entry *entry)
{
    const struct span *span = entry->span;
    for (size_t page = 0; page * PAGE_BYTES < span->extent; page++) {
        size_t slot = page * PAGE_BYTES / span->slot_bytes;
        size_t end =
            size_min(((page + 1) * PAGE_BYTES - 1) / span->slot_bytes + 1, span->slot_count);
        while (slot < end && has_slot(entry, slot))
            slot++;
        entry->sealed_pages |= (slot == end) << page;
    }
    protect(entry, PROT_NONE);
}

bool quarantine_take(struct span *span, const uint64_t *vacated)
{
    if (added - expired == MOST_ENTRIES ||
        !area_ensure(&queue, (added % MOST_ENTRIES + 1) * sizeof(struct entry)))
        return false;
    struct entry *entry = entry_at(added);
    *entry = (struct entry){.span = span, .epoch = heap_usage.epoch};
    store_relaxed(&span->fast_owner, NULL);
    for (size_t word = 0; word < span_word_count(span); word++) {
        /* Dead neighbours come along, or hardly a page could be sealed. */
        uint64_t dead = span_word_dead(span, word);
        uint64_t slots = entry->slots[word] = vacated[word] | dead;
        add_relaxed(&heap_usage.garbage_bytes, bit_count(dead & ~vacated[word]) * span->slot_bytes);
        add_relaxed(&heap_usage.reclaimed_bytes,
                    bit_count(dead & ~vacated[word]) * span->slot_bytes);
        span->shared[word].held |= slots;
        span->held_count += bit_count(slots);
        while (slots) {
            struct range run = span_take_run(span, word, &slots);
            for (uintptr_t *at = (uintptr_t *)run.start; at < (uintptr_t *)run.end; at++)
                *at = POISON;
        }
    }
    seal(entry);
    store_release(&added, added + 1);
    return true;
}

static void release(const struct entry *entry)
{
    struct span *span = entry->span;
    protect(entry, PROT_READ | PROT_WRITE);
    struct lock *lock = span_lock(span);
    for (size_t word = 0; word < span_word_count(span); word++) {
        store_relaxed(&span->shared[word].held, span->shared[word].held & ~entry->slots[word]);
        span->held_count -= bit_count(entry->slots[word]);
        sweep_reclaim(span, word, entry->slots[word]);
    }
    span_review(span);
    lock_release(lock);
}

void quarantine_expire(void)
{
    while (expired < added && (heap_usage.epoch - entry_at(expired)->epoch > COLLECTIONS_SERVED ||
                               added - expired > MOST_ENTRIES / 2)) {
        store_release(&expired, expired + 1);
        release(entry_at(expired - 1));
    }
}

bool quarantine_explain(uintptr_t address)
{
    static const char *const ADVICE =
        "the program keeps an address where it cannot be rewritten, such as in a hash or an "
        "encoded pointer, so it cannot run with copy=relocate";
    if (load_acquire(&added) && address - (POISON - MIB) < 2 * MIB) {
        message_print("stale use of a pointer read from a relocated block: %s", ADVICE);
        return true;
    }
    struct block block;
    if (!heap_has(address) || !block_find(address, &block) || !block_is_held(block))
        return false;
    for (size_t number = load_acquire(&expired); number < load_acquire(&added); number++)
        if (entry_at(number)->span == block.span && has_slot(entry_at(number), block.slot)) {
            message_print("stale use of %p, in a block of up to %zu bytes that was relocated or "
                          "died %u collections ago: %s",
                          (void *)address, block.span->slot_bytes - 1,
                          heap_usage.epoch - entry_at(number)->epoch, ADVICE);
            return true;
        }
    return false;
}
