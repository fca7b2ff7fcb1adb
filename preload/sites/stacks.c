#include "preload/sites/stacks.h"

#include "heap/os/memory.h"
#include "preload/options/options.h"
#include "preload/sites/paths.h"
#include "preload/sites/sampling.h"
#include "preload/sites/tables_lock.h"
#include "scan/assess/ledger.h"

#include <string.h>

enum { FIRST_INDEX_BITS = 10, UNFOLDED_LIMIT = 1 << 19 };

static struct area nodes = {.limit = 2 * GIB};
static uint32_t limit = SITE_FIRST;
static uint32_t first_own = SITE_FIRST;
static uint32_t epoch;
static bool folded;

/* Open addressing over the nodes from `first_indexed` on, at most half full. Most nodes come right
 * after their caller's, and are found there instead. */
static struct area index_area = {.limit = 4 * GIB};
static uint32_t first_indexed = SITE_FIRST;
static unsigned index_bits;
static size_t indexed_count;

struct stack_node stack_node(uint32_t site)
{
    return ((const struct stack_node *)nodes.bytes)[site];
}

uint32_t stack_limit(void)
{
    return load_acquire(&limit);
}

uint32_t stacks_epoch(void)
{
    return load_acquire(&epoch);
}

bool stacks_are_folded(void)
{
    return load_relaxed(&folded);
}

bool stack_is_inherited(uint32_t site)
{
    return site >= SITE_FIRST && site < first_own;
}

void stacks_forget_addresses(void)
{
    paths_forget();
    store_release(&epoch, epoch + 1);
}

static void start_new_tree(void)
{
    first_indexed = limit;
    index_bits = 0;
    indexed_count = 0;
    area_shrink(&index_area, 0);
    stacks_forget_addresses();
}

void stacks_begin_child(void)
{
    first_own = limit;
    if (index_bits)
        start_new_tree();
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

static bool make_room(void)
{
    if (!folded && limit - first_indexed >= UNFOLDED_LIMIT) {
        store_relaxed(&folded, true);
        start_new_tree();
    }
    if (options.mode == MODE_RUN)
        sampling_make_room(limit + 1);
    if (options.mode == MODE_ASSESS)
        ledger_make_room(limit + 1);
    if (!area_ensure(&nodes, (limit + 1) * sizeof(struct stack_node)))
        return false;
    if (2 * (indexed_count + 1) <= (size_t)1 << index_bits)
        return true;
    unsigned bits = index_bits ? index_bits + 1 : FIRST_INDEX_BITS;
    if (!area_ensure(&index_area, sizeof(uint32_t) << bits))
        return false;
    index_bits = bits;
    memset(index_area.bytes, 0, sizeof(uint32_t) << bits);
    for (uint32_t site = first_indexed; site < limit; site++)
        if (stack_node(site).caller + 1 != site)
            *index_slot(stack_node(site)) = site;
    return true;
}

static uint32_t find_or_add(struct stack_node node)
{
    uint32_t next = node.caller + 1;
    if (next > first_indexed && next < limit && stack_node(next).caller == node.caller &&
        stack_node(next).frame == node.frame)
        return next;
    uint32_t *slot = next == limit ? NULL : index_slot(node);
    if (slot && *slot)
        return *slot;
    for (uint32_t site = node.caller; folded && site >= SITE_FIRST; site = stack_node(site).caller)
        if (stack_node(site).frame == node.frame)
            return site;
    ((struct stack_node *)nodes.bytes)[limit] = node;
    if (slot) {
        *slot = limit;
        indexed_count++;
    }
    store_release(&limit, limit + 1);
    return limit - 1;
}

uint32_t stack_descend(uint32_t caller, uint32_t frame)
{
    lock_acquire(&tables_lock);
    uint32_t site = make_room() ? find_or_add((struct stack_node){caller, frame}) : SITE_UNKNOWN;
    lock_release(&tables_lock);
    return site;
}
