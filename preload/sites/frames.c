#include "preload/sites/frames.h"

#include "heap/os/memory.h"
#include "scan/leaks/hash.h"

enum { BUCKET_BITS = 14 };

static struct area table = {.limit = GIB};
static uint32_t count;
static uint32_t *buckets;

const struct frame *frame_get(uint32_t number)
{
    return (const struct frame *)table.bytes + number;
}

uint32_t frame_count(void)
{
    return load_acquire(&count);
}

uint32_t frame_find(uintptr_t address)
{
    if (unlikely(!frame_count()))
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

uint32_t frame_add(uintptr_t address)
{
    /* Finding the module may revive one that was unloaded, and its frames with it. */
    const struct module *module = module_at(address);
    uint32_t number = frame_find(address);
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
    ((struct frame *)table.bytes)[number] = (struct frame){address, module, row.rule, *bucket};
    store_release(&count, number);
    store_release(bucket, number);
    return number;
}
