#include "heap/large/arena.h"

#include "heap/large/huge_pages.h"
#include "heap/large/imports.h"
#include "heap/os/memory.h"
#include "heap/os/message.h"
#include "heap/os/stack.h"
#include "heap/os/sys.h"
#include "heap/span.h"

#include <jemalloc/jemalloc.h>
#include <string.h>
#include <sys/mman.h>

/* The only names of the private copy that the build leaves visible. */
#pragma GCC visibility push(hidden)
void *private_mallocx(size_t bytes, int flags);
size_t private_xallocx(void *block, size_t bytes, size_t extra, int flags);
void private_dallocx(void *block, int flags);
int private_mallctl(const char *name, void *old, size_t *old_bytes, void *new, size_t new_bytes);
extern const char *private_malloc_conf;
extern bool private_je_opt_cache_oblivious;
#pragma GCC visibility pop

/* A signal handler of the program's may land on it too. */
#define STACK_BYTES (256 * KIB)
#define FLAGS (MALLOCX_ARENA(0) | MALLOCX_TCACHE_NONE)

static size_t mapped_bytes;
static size_t requested_bytes;                           /* of the allocation in progress */
static struct area written_area = {.limit = UNIT_LIMIT}; /* a bool for each unit */

static void set_written(struct range range, bool written)
{
    size_t first = heap_unit_of(range.start);
    memset(written_area.bytes + first, written, heap_unit_of(range.end - 1) + 1 - first);
}

void arena_note_written(struct range range)
{
    set_written(range, true);
}

bool arena_was_written(uintptr_t address)
{
    return written_area.bytes[heap_unit_of(address)];
}

size_t arena_mapped_bytes(void)
{
    return load_relaxed(&mapped_bytes);
}

/* ---- Extent hooks. As jemalloc has it, false means success. */

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

static bool commit_extent(extent_hooks_t *hooks, void *extent, size_t size, size_t offset,
                          size_t length, unsigned arena)
{
    uintptr_t start = (uintptr_t)extent + offset;
    if (!memory_map(start, length))
        return true;
    huge_pages_offer((struct range){start, start + length});
    set_written((struct range){start, start + length}, false);
    store_relaxed(&mapped_bytes, mapped_bytes + length);
    return false;
}

static bool decommit_extent(extent_hooks_t *hooks, void *extent, size_t size, size_t offset,
                            size_t length, unsigned arena)
{
    if (!memory_unmap((uintptr_t)extent + offset, length))
        return true;
    store_relaxed(&mapped_bytes, mapped_bytes - length);
    return false;
}

/* Reached only when unmapping fails, at the limit on mappings. */
static bool purge_extent(extent_hooks_t *hooks, void *extent, size_t size, size_t offset,
                         size_t length, unsigned arena)
{
    return !memory_purge((uintptr_t)extent + offset, length);
}

/* A request that the kernel refuses must not use up the heap's addresses. */
static bool kernel_would_grant(size_t bytes)
{
    long at = sys(SYS_mmap, 0, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return at >= 0 && memory_unmap((uintptr_t)at, bytes);
}

static void *claim_extent(extent_hooks_t *hooks, void *wanted, size_t size, size_t alignment,
                          bool *zero, bool *commit, unsigned arena)
{
    /* The second attempt that jemalloc makes, for committed memory, would fail as the first did
     * and use up addresses. */
    if (wanted || *commit || !kernel_would_grant(requested_bytes))
        return NULL;
    uintptr_t start = span_claim_addresses(size, size_max(alignment, UNIT_BYTES));
    if (!start || !area_ensure(&written_area, heap_unit_of(start + size)))
        return NULL;
    *zero = true;
    return (void *)start;
}

static bool split_extent(extent_hooks_t *hooks, void *extent, size_t size, size_t first,
                         size_t second, bool committed, unsigned arena)
{
    return false;
}

static bool merge_extents(extent_hooks_t *hooks, void *first, size_t first_size, void *second,
                          size_t second_size, bool committed, unsigned arena)
{
    return false;
}

// NOLINTEND(misc-unused-parameters)
#pragma GCC diagnostic pop

static extent_hooks_t extent_hooks = {.alloc = claim_extent,
                                      .commit = commit_extent,
                                      .decommit = decommit_extent,
                                      .purge_forced = purge_extent,
                                      .split = split_extent,
                                      .merge = merge_extents};

/* ---- Calls */

struct operation {
    enum { ALLOCATE, RESIZE, FREE, PURGE } kind;
    void *block;
    size_t bytes;
    int flags;
    uintptr_t result;
};

/* Most programs never ask for a large block, so jemalloc starts only when one does. */
static bool start(void)
{
    static bool started;
    if (started)
        return true;
    private_malloc_conf = "narenas:1,tcache:false,retain:true,dirty_decay_ms:-1,muzzy_decay_ms:0,"
                          "oversize_threshold:0,lg_extent_max_active_fit:64";
    /* It would shift each block by some cache lines. 5.3.0 does not parse the option for this. */
    private_je_opt_cache_oblivious = false;
    extent_hooks_t *hooks = &extent_hooks;
    started =
        private_mallctl("arena.0.extent_hooks", NULL, NULL, &hooks, sizeof(extent_hooks_t *)) == 0;
    return started;
}

static void perform(void *argument)
{
    struct operation *operation = argument;
    if (!start())
        operation->result = 0;
    else if (operation->kind == ALLOCATE)
        operation->result = (uintptr_t)private_mallocx(operation->bytes, operation->flags);
    else if (operation->kind == RESIZE)
        operation->result = private_xallocx(operation->block, operation->bytes, 0, FLAGS);
    else if (operation->kind == FREE)
        private_dallocx(operation->block, MALLOCX_TCACHE_NONE);
    else
        private_mallctl("arena.0.purge", NULL, NULL, NULL, 0);
    imports_dismiss_thread();
}

/* On the program's stack, jemalloc's deep frames could overflow it, and would leave addresses
 * behind that keep blocks alive. */
static uintptr_t perform_on_own_stack(struct operation operation)
{
    static char *stack;
    static struct operation current;
    if (!stack && !(stack = memory_take(STACK_BYTES)))
        return 0;
    uintptr_t left_at;
    current = operation;
    stack_call(&current, perform, stack + STACK_BYTES, &left_at);
    return current.result;
}

size_t arena_capacity_for(size_t bytes)
{
    /* jemalloc has four sizes for each doubling. */
    size_t spacing = (size_t)1 << (61 - __builtin_clzll(size_max(bytes, 4 * UNIT_BYTES)));
    return align_up(bytes, spacing);
}

uintptr_t arena_allocate(size_t capacity, size_t alignment)
{
    int flags = FLAGS | (alignment > UNIT_BYTES ? MALLOCX_LG_ALIGN(__builtin_ctzll(alignment)) : 0);
    requested_bytes = capacity;
    uintptr_t block = perform_on_own_stack((struct operation){ALLOCATE, NULL, capacity, flags});
    CHECK(block % UNIT_BYTES == 0 && (!block || heap_has(block)));
    return block;
}

bool arena_resize(uintptr_t block, size_t capacity)
{
    return perform_on_own_stack((struct operation){RESIZE, (void *)block, capacity}) == capacity;
}

void arena_free(uintptr_t block)
{
    perform_on_own_stack((struct operation){FREE, (void *)block});
}

void arena_purge(void)
{
    perform_on_own_stack((struct operation){PURGE});
}
