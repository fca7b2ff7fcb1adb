#include "preload/sites/frames.h"

#include "heap/os/image.h"
#include "heap/os/memory.h"
#include "preload/sites/tables_lock.h"
#include "scan/hash.h"

enum { BUCKET_BITS = 14 };

static struct area table = {.limit = GIB};
static uint32_t count;
static uint32_t *buckets;

const struct frame *frame_get(uint32_t number)
{
    return (const struct frame *)table.bytes + number;
}

INLINE uint32_t find(uintptr_t address)
{
    if (unlikely(!load_acquire(&count)))
        return 0;
    uint32_t number = load_acquire(&buckets[hash_to_bits(address, BUCKET_BITS)]);
    while (number) {
        const struct frame *frame = frame_get(number);
        if (frame->address == address && (!frame->module || load_relaxed(&frame->module->loaded)))
            break;
        number = frame->next_in_bucket;
    }
    return number;
}

static bool is_plain(const struct cfi_rule *rule)
{
    return rule->cfa.base == CFI_FROM_SP && !rule->cfa.indirect && rule->cfa.offset > 0 &&
           rule->return_address.base == CFI_FROM_CFA &&
           rule->return_address.offset == -(int)sizeof(uintptr_t) &&
           rule->bp.base <= CFI_FROM_CFA && !rule->signal_frame;
}

static NOINLINE uint32_t add(uintptr_t address)
{
    /* Finding the module may revive one that was unloaded, and its frames with it. */
    const struct module *module = module_at(address);
    uint32_t number = find(address);
    if (number)
        return number;
    if (!buckets)
        buckets = memory_take(sizeof *buckets << BUCKET_BITS);
    number = count + 1;
    if (!buckets || !area_ensure(&table, (number + 1) * sizeof(struct frame)))
        return 0;
    struct cfi_row row;
    if (!module || !cfi_find(module->unwind_index, address, &row))
        row.rule = (struct cfi_rule){.cfa.base = CFI_UNKNOWN};
    uint32_t *bucket = &buckets[hash_to_bits(address, BUCKET_BITS)];
    ((struct frame *)table.bytes)[number] = (struct frame){
        address, module, row.rule, *bucket, is_plain(&row.rule), range_has(image_range(), address)};
    store_release(&count, number);
    store_release(bucket, number);
    return number;
}

uint32_t frame_at(uintptr_t address)
{
    uint32_t number = find(address);
    if (unlikely(!number)) {
        lock_acquire(&tables_lock);
        number = add(address);
        lock_release(&tables_lock);
    }
    return number;
}
