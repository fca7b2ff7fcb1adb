#include "heap/declarations.h"

#include "heap/large/large.h"
#include "heap/notices.h"
#include "heap/sweep.h"

/* Well under 2^31, so that a handle leaves its user a bit. */
#define MOST_RECORDS ((size_t)1 << 29)

struct declarations declarations = {.by_unit.limit = UNIT_LIMIT * sizeof(void *),
                                    .records.limit = MOST_RECORDS * sizeof(struct record)};

/* Guards the records and the notices. Taken only inside the lock of a span. */
static struct lock table_lock;
static uint32_t first_vacant;
static struct span_declarations *spare[CLASS_COUNT + 1];

enum ending { FREED, COLLECTED };

/* ---- The tables. The caller holds the span's lock and table_lock. */

static struct span_declarations **place_of(const struct span *span)
{
    return (struct span_declarations **)declarations.by_unit.bytes + (span - SPAN_TABLE);
}

static struct span_declarations *provide_for(const struct span *span)
{
    struct span_declarations *declared = declarations_of(span);
    if (declared ||
        !area_ensure(&declarations.by_unit, (size_t)(span - SPAN_TABLE + 1) * sizeof(void *)))
        return declared;
    if ((declared = spare[span->size_class]))
        spare[span->size_class] = declared->next_spare;
    else
        declared = memory_take(sizeof *declared + span->slot_count * sizeof(uint32_t));
    store_release(place_of(span), declared);
    return declared;
}

static void count_changes(struct span *span, int change)
{
    struct span_declarations *declared = declarations_of(span);
    store_relaxed(&declared->count, declared->count + (size_t)change);
    if (change > 0)
        store_relaxed(&span->fast_owner, NULL);
}

static void set_pointer_free(struct block block, bool pointer_free)
{
    if (block_is_pointer_free(block) == pointer_free)
        return;
    uint64_t *bits = &declarations_of(block.span)->pointer_free[block.slot / 64];
    store_relaxed(bits, *bits ^ slot_bit(block.slot));
    count_changes(block.span, pointer_free ? 1 : -1);
}

static uint32_t *number_of(struct block block)
{
    return &declarations_of(block.span)->records[block.slot];
}

static uint32_t take_vacant_record(void)
{
    uint32_t number = first_vacant;
    if (number) {
        first_vacant = record_at(number)->next_vacant;
        record_at(number)->notices = 0;
        return number;
    }
    number = declarations.last_record + 1;
    if (!area_ensure(&declarations.records, ((size_t)number + 1) * sizeof(struct record)))
        return 0;
    store_release(&declarations.last_record, number);
    return number;
}

/* NULL when out of memory. */
static struct record *provide_record(struct block block)
{
    uint32_t number = *number_of(block);
    if (!number && (number = take_vacant_record())) {
        store_release(&record_at(number)->start, block_start(block));
        store_relaxed(number_of(block), number);
        count_changes(block.span, 1);
    }
    return number ? record_at(number) : NULL;
}

static void end_record(struct block block, enum ending ending)
{
    uint32_t number = *number_of(block);
    if (!number)
        return;
    struct record *record = record_at(number);
    store_relaxed(&record->generation, record->generation + 1);
    store_release(&record->start, 0);
    (ending == COLLECTED ? notices_post : notices_cancel)(&record->notices);
    record->keeps = record->soft_references = 0;
    record->exempt = record->has_added_roots = false;
    /* If its generation wrapped, handles that have lapsed would name a block again. */
    if (record->generation != UINT32_MAX) {
        record->next_vacant = first_vacant;
        first_vacant = number;
    }
    store_relaxed(number_of(block), 0);
    count_changes(block.span, -1);
}

/* ---- Declaring */

/* A block whose declarations may be changed, if `lock` is set. */
struct opened {
    struct block block;
    struct lock *lock;
};

static void close_block(struct opened opened)
{
    if (!opened.lock)
        return;
    lock_release(&table_lock);
    lock_release(opened.lock);
}

static struct opened open_block(const void *pointer)
{
    struct opened opened = {0};
    uintptr_t address = (uintptr_t)pointer;
    if (!heap_has(address) || !block_find(address, &opened.block))
        return opened;
    struct span *span = opened.block.span;
    if (!(opened.lock = span_lock(span)))
        return opened;
    lock_acquire(&table_lock);
    /* If the pointer is stale, the span may have been replaced before it was locked. */
    if (block_find(address, &opened.block) && opened.block.span == span &&
        block_is_allocated(opened.block) && provide_for(span))
        return opened;
    close_block(opened);
    return (struct opened){0};
}

static struct record *record_of(struct opened opened)
{
    return opened.lock ? provide_record(opened.block) : NULL;
}

bool declare_pointer_free(const void *pointer)
{
    struct opened opened = open_block(pointer);
    if (opened.lock) {
        store_relaxed(&declarations.any_pointer_free, true);
        set_pointer_free(opened.block, true);
    }
    close_block(opened);
    return opened.lock;
}

bool declare_kept(const void *pointer)
{
    struct opened opened = open_block(pointer);
    struct record *record = record_of(opened);
    if (record && ++record->keeps == UINT32_MAX)
        record->exempt = true;
    close_block(opened);
    return record;
}

bool declare_released(const void *pointer)
{
    struct opened opened = open_block(pointer);
    uint32_t number = opened.lock ? *number_of(opened.block) : 0;
    bool was_kept = number && record_at(number)->keeps;
    if (was_kept)
        record_at(number)->keeps--;
    close_block(opened);
    return was_kept;
}

bool declare_exempt(const void *pointer)
{
    struct opened opened = open_block(pointer);
    struct record *record = record_of(opened);
    if (record)
        record->exempt = true;
    close_block(opened);
    return record;
}

bool declare_watched(const void *pointer, uintptr_t token)
{
    struct opened opened = open_block(pointer);
    struct record *record = record_of(opened);
    /* A token is a root, so one that pointed into the block would never be delivered. */
    bool watched = record && token - record->start >= opened.block.span->slot_bytes &&
                   notices_add(&record->notices, token);
    close_block(opened);
    return watched;
}

struct handle declare_referent(const void *pointer, enum referrer referrer)
{
    struct opened opened = open_block(pointer);
    struct record *record = record_of(opened);
    struct handle handle = {0};
    if (record) {
        if (referrer == REFERRER_SOFT && record->soft_references < UINT32_MAX) {
            store_relaxed(&declarations.any_soft, true);
            record->soft_references++;
        }
        record->has_added_roots |= referrer == REFERRER_ADDED_ROOTS;
        handle = (struct handle){*number_of(opened.block), record->generation};
    }
    close_block(opened);
    return handle;
}

void declarations_lock(void)
{
    lock_acquire(&large_lock);
    lock_acquire(&table_lock);
}

void declarations_unlock(void)
{
    lock_release(&table_lock);
    lock_release(&large_lock);
}

void declarations_drop_soft_reference(struct handle handle)
{
    declarations_lock();
    if (handle_resolve(handle) && record_at(handle.record)->soft_references)
        record_at(handle.record)->soft_references--;
    declarations_unlock();
}

bool declarations_take_notice(uintptr_t *token)
{
    if (!notices_are_waiting())
        return false;
    declarations_lock();
    bool taken = notices_take(token);
    declarations_unlock();
    return taken;
}

/* ---- Ending */

NOINLINE void declarations_end(struct block block, bool lingers)
{
    struct opened opened = open_block((const void *)block_start(block));
    if (opened.lock) {
        end_record(block, FREED);
        if (!lingers)
            set_pointer_free(block, false);
    }
    close_block(opened);
}

NOINLINE void declarations_move(const void *to, struct block from)
{
    uint32_t number = load_relaxed(number_of(from));
    /* Added ranges stay behind, and the pointers in them must go on counting. */
    if (block_is_pointer_free(from) && !(number && record_at(number)->has_added_roots))
        declare_pointer_free(to);
    if (!number)
        return;
    struct opened opened = open_block(to);
    struct record *heir = record_of(opened);
    /* Records are under table_lock alone, so the lock of one span will do. */
    if (heir && *number_of(from) == number) {
        struct record *record = record_at(number);
        heir->keeps = record->keeps;
        heir->exempt |= record->exempt;
        heir->notices = record->notices;
        record->notices = 0;
    }
    close_block(opened);
}

NOINLINE void declarations_reclaim(struct span *span, size_t word, uint64_t slots)
{
    lock_acquire(&table_lock);
    FOR_EACH_BIT(bit, slots) {
        struct block block = {span, word * 64 + bit};
        end_record(block, COLLECTED);
        set_pointer_free(block, false);
    }
    lock_release(&table_lock);
}

NOINLINE void declarations_discard(struct span *span)
{
    struct span_declarations *declared = declarations_of(span);
    /* Any that are left were made on a block while another thread freed it. */
    for (size_t word = 0; declared->count && word < span_word_count(span); word++)
        declarations_reclaim(span, word, span_word_mask(span, word));
    lock_acquire(&table_lock);
    store_relaxed(place_of(span), NULL);
    declared->next_spare = spare[span->size_class];
    spare[span->size_class] = declared;
    lock_release(&table_lock);
}

void declarations_end_unmarked(void)
{
    for (uint32_t number = 1; number <= declarations.last_record; number++) {
        uintptr_t start = record_at(number)->start;
        struct block block;
        if (start && block_find(start, &block) && !block_is_marked(block))
            end_record(block, COLLECTED);
    }
}
