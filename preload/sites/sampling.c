#include "preload/sites/sampling.h"

#include "heap/os/memory.h"
#include "preload/options/options.h"
#include "scan/hash.h"

static struct area reclaimed = {.limit = 4 * GIB};
static uint64_t draws;

size_t sites_next_sample(void)
{
    if (!options.sample)
        return SIZE_MAX;
    uint64_t draw = hash_to_bits(add_relaxed(&draws, 1), 64);
    return options.sample / 2 + hash_to_bits(draw ^ draw >> 32, 56) % options.sample;
}

void sampling_make_room(uint32_t site_limit)
{
    area_ensure(&reclaimed, site_limit * sizeof(struct amount));
}

static struct amount *reclaimed_from(uint32_t site)
{
    return site < load_acquire(&reclaimed.mapped) / sizeof(struct amount)
               ? (struct amount *)reclaimed.bytes + site
               : NULL;
}

void sites_reclaimed(struct block block)
{
    uint32_t site = note_of(block)->site;
    struct amount *sum = site == SITE_NONE ? NULL : reclaimed_from(site);
    if (!sum)
        return;
    struct amount amount = amount_sampled(note_requested(block), options.sample);
    add_relaxed(&sum->bytes, amount.bytes);
    add_relaxed(&sum->blocks, amount.blocks);
}

struct amount sites_reclaimed_from(uint32_t site)
{
    const struct amount *sum = reclaimed_from(site);
    return sum ? (struct amount){load_relaxed(&sum->bytes), load_relaxed(&sum->blocks)}
               : (struct amount){0};
}
