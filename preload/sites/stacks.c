#include "preload/sites/stacks.h"

#include "heap/os/memory.h"
#include "preload/options/options.h"
#include "scan/leaks/hash.h"

#include <string.h>

enum { FIRST_INDEX_BITS = 10 };

static struct area nodes = {.limit = 2 * GIB};
static uint32_t limit = SITE_FIRST;
static uint32_t first_own = SITE_FIRST;

/* Open addressing over this process's own nodes, at most half full. */
static struct area index_area = {.limit = 4 * GIB};
static unsigned index_bits;

/* The last stack, outermost first. The next one mostly starts alike, and needs no hashing there. */
static struct {
    uint32_t frame;
    uint32_t site;
} last[DEPTH_LIMIT];
static size_t last_count;

struct stack_node stack_node(uint32_t site)
{
    return ((const struct stack_node *)nodes.bytes)[site];
}

uint32_t stack_limit(void)
{
    return load_acquire(&limit);
}

static uint32_t *index_slot(struct stack_node node)
{
    uint32_t *index = (uint32_t *)index_area.bytes;
    size_t at = hash_to_bits((uint64_t)node.caller << 32 | node.frame, index_bits);
    for (; index[at]; at = (at + 1) & (((size_t)1 << index_bits) - 1)) {
        struct stack_node other = stack_node(index[at]);
        if (other.caller == node.caller && other.frame == node.frame)
            break;
    }
    return &index[at];
}

static bool make_room(size_t more)
{
    if (!area_ensure(&nodes, (limit + more) * sizeof(struct stack_node)))
        return false;
    if (index_bits && 2 * (limit - first_own + more) <= (size_t)1 << index_bits)
        return true;
    unsigned bits = index_bits ? index_bits + 1 : FIRST_INDEX_BITS;
    if (!area_ensure(&index_area, sizeof(uint32_t) << bits))
        return false;
    index_bits = bits;
    memset(index_area.bytes, 0, sizeof(uint32_t) << bits);
    for (uint32_t site = first_own; site < limit; site++)
        *index_slot(stack_node(site)) = site;
    return true;
}
static_assert(2 * DEPTH_LIMIT <= 1 << FIRST_INDEX_BITS, "one doubling makes room for a stack");

static uint32_t intern_node(struct stack_node node)
{
    uint32_t *slot = index_slot(node);
    if (!*slot) {
        ((struct stack_node *)nodes.bytes)[limit] = node;
        *slot = limit;
        store_release(&limit, limit + 1);
    }
    return *slot;
}

uint32_t stack_intern(const uint32_t *frames, size_t count)
{
    if (!make_room(count))
        return SITE_UNKNOWN;
    size_t depth = 0;
    while (depth < size_min(count, last_count) && last[depth].frame == frames[count - 1 - depth])
        depth++;
    uint32_t site = depth ? last[depth - 1].site : SITE_UNKNOWN;
    for (; depth < count; depth++) {
        last[depth].frame = frames[count - 1 - depth];
        last[depth].site = site = intern_node((struct stack_node){site, last[depth].frame});
    }
    last_count = count;
    return site;
}

void stacks_begin_child(void)
{
    first_own = limit;
    index_bits = 0;
    last_count = 0;
}

bool stack_is_inherited(uint32_t site)
{
    return site >= SITE_FIRST && site < first_own;
}
