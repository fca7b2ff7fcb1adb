#include "scan/leaks/findings.h"

#include "heap/os/memory.h"
#include "scan/hash.h"

#include <string.h>

enum { FIRST_INDEX_BITS = 10, NEARBY_BYTES = 4096 };

static struct area table = {.limit = 4 * GIB};
static uint32_t count;

/* Open addressing, at most half full. Of findings with equal keys it holds the latest. */
static struct area index_area = {.limit = GIB};
static unsigned index_bits;

uint32_t findings_count(void)
{
    return count;
}

struct finding *finding_get(uint32_t number)
{
    return (struct finding *)table.bytes + number;
}

void findings_clear(void)
{
    count = 0;
    index_bits = 0;
    area_shrink(&table, 0);
    area_shrink(&index_area, 0);
}

static uint32_t *index_slot(enum leak_kind kind, uint32_t site, uint32_t parent)
{
    uint32_t *index = (uint32_t *)index_area.bytes;
    size_t at = hash_to_bits(((uint64_t)parent << 32 | site) * LEAK_KIND_COUNT + kind, index_bits);
    for (; index[at]; at = (at + 1) & (((size_t)1 << index_bits) - 1)) {
        const struct finding *other = finding_get(index[at]);
        if (other->site == site && other->parent == parent && other->kind == kind)
            break;
    }
    return &index[at];
}

static uint32_t add(enum leak_kind kind, uint32_t site, uint32_t parent)
{
    if (!area_ensure(&table, (count + 2) * sizeof(struct finding)))
        return 0;
    if (2 * ((size_t)count + 1) > (size_t)1 << index_bits) {
        unsigned bits = index_bits ? index_bits + 1 : FIRST_INDEX_BITS;
        if (!area_ensure(&index_area, sizeof(uint32_t) << bits))
            return 0;
        index_bits = bits;
        memset(index_area.bytes, 0, sizeof(uint32_t) << bits);
        for (uint32_t number = 1; number <= count; number++) {
            const struct finding *old = finding_get(number);
            *index_slot(old->kind, old->site, old->parent) = number;
        }
    }
    *finding_get(++count) = (struct finding){
        .site = site,
        .parent = parent,
        .kind = kind,
        .depth = parent ? finding_get(parent)->depth + 1 : 0,
    };
    return *index_slot(kind, site, parent) = count;
}

uint32_t finding_for(enum leak_kind kind, uint32_t site, uint32_t parent)
{
    uint32_t number = count ? *index_slot(kind, site, parent) : 0;
    return likely(number) ? number : add(kind, site, parent);
}

static bool continues_root(const struct finding *finding, struct holder holder)
{
    return !finding->root_words ||
           (finding->holder.kind == holder.kind && finding->holder.thread == holder.thread &&
            (holder.kind != HOLDER_MEMORY ||
             holder.address - finding->last_root_word <= NEARBY_BYTES));
}

uint32_t finding_for_root(enum leak_kind kind, uint32_t site, struct holder holder)
{
    uint32_t number = finding_for(kind, site, 0);
    if (number && !continues_root(finding_get(number), holder))
        number = add(kind, site, 0);
    if (!number)
        return 0;
    /* Names a word well inside the run, not a variable that happens to lie at its edge. */
    struct finding *finding = finding_get(number);
    if (finding->root_words == 0)
        finding->holder = holder;
    else if (bit_count(finding->root_words) == 1)
        finding->holder.address = finding->last_root_word;
    finding->root_words++;
    finding->last_root_word = holder.address;
    return number;
}

uint32_t finding_in_chain(enum leak_kind kind, uint32_t site, uint32_t parent)
{
    for (uint32_t link = parent; link; link = finding_get(link)->parent)
        if (finding_get(link)->site == site && finding_get(link)->kind == kind)
            return link;
    if (parent && finding_get(parent)->depth == CHAIN_LIMIT)
        parent = finding_get(parent)->parent;
    return finding_for(kind, site, parent);
}

struct chain finding_chain(const struct finding *finding)
{
    struct chain chain = {0};
    while (finding->parent && chain.count < COUNT_OF(chain.through)) {
        finding = finding_get(finding->parent);
        chain.through[chain.count++] = finding->site;
    }
    chain.holder = finding->holder;
    return chain;
}
