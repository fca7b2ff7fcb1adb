#include "scan/leaks/classify.h"

#include "heap/declarations.h"
#include "heap/os/memory.h"
#include "scan/assess/ledger.h"
#include "scan/leaks/interior.h"
#include "scan/mark/contents.h"
#include "scan/settings.h"
#include "scan/slot_numbers.h"

#include <string.h>

/* A long range is scanned in pieces, so that its blocks do not all wait at once. */
enum { PIECE_WORDS = 256 };
#define SPARSE_BLOCK_BYTES MIB

enum state { UNSEEN, SEEN_INSIDE, REACHABLE, POSSIBLE, LEADER, FOLLOWER, COUNTED };

enum phase { FIND_REACHABLE, FIND_POSSIBLE, FIND_LEADERS, COUNT_FOLLOWERS };

/* Words yet to be scanned, and the finding that what they point to hangs from. */
struct pending {
    const uintptr_t *words;
    uint32_t count;
    uint32_t finding;
};

/* A block that was seen inside, and the finding that it belongs to if that is all. */
struct doubt {
    struct block block;
    uint32_t finding;
};

static struct area doubts = {.limit = 32 * GIB};
static struct area states = {.limit = 32 * GIB}; /* a byte for each slot */
static struct area queue = {.limit = 32 * GIB};

static struct {
    const struct classify_request *request;
    size_t head; /* of the queue */
    size_t tail;
    size_t doubt_count;
    const uint8_t *leader; /* the state of the lost block whose followers are being found */
    uint32_t leader_finding;
    bool any_seen_inside;
    bool any_follower;
    bool out_of_memory;
} run;

INLINE uint8_t *state_of(struct block block)
{
    return (uint8_t *)states.bytes + slot_number(block);
}

INLINE uint32_t site_of(struct block block)
{
    return block.span->notes ? note_of(block)->site : SITE_NONE;
}

INLINE size_t bytes_of(struct block block)
{
    return site_of(block) == SITE_NONE ? block.span->slot_bytes : note_requested(block);
}

/* To the check, a block that an assessed program has freed is not there. */
static void pass_over_freed(void)
{
    FOR_EACH_SPAN(span)
        for (size_t word = 0; word < span_word_count(span); word++)
            FOR_EACH_BIT(bit, ledger_freed_among(span, word, span_word_allocated(span, word)))
                *state_of((struct block){span, word * 64 + bit}) = REACHABLE;
}

INLINE void push(const uintptr_t *words, size_t count, uint32_t finding)
{
    if (likely(area_ensure(&queue, (run.tail + 1) * sizeof(struct pending))))
        ((struct pending *)queue.bytes)[run.tail++] = (struct pending){words, count, finding};
    else
        run.out_of_memory = true;
}

static void push_part(struct range part, void *finding)
{
    for (uintptr_t at = part.start; at < part.end; at += GIB)
        push((const uintptr_t *)at, size_min(part.end - at, GIB) / sizeof at, *(uint32_t *)finding);
}

INLINE void push_block(struct block block, uint32_t finding)
{
    size_t bytes = block_is_pointer_free(block) ? 0 : bytes_of(block);
    uintptr_t start = block_start(block);
    if (unlikely(bytes >= SPARSE_BLOCK_BYTES))
        contents_visit_touched((struct range){start, start + bytes}, push_part,
                               &(uint32_t){finding});
    else if (bytes >= sizeof start)
        push((const uintptr_t *)start, bytes / sizeof start, finding);
}

INLINE void count_block(struct block block, uint32_t finding)
{
    if (likely(finding))
        amount_add(&finding_get(finding)->amount,
                   amount_sampled(bytes_of(block), run.request->sample_bytes));
    else
        run.out_of_memory = true;
}

static uint32_t finding_of_held(enum leak_kind kind, struct block block, uint32_t parent,
                                const struct holder *root)
{
    if (!run.request->with_chains)
        return finding_for(kind, site_of(block), 0);
    return root ? finding_for_root(kind, site_of(block), *root)
                : finding_in_chain(kind, site_of(block), parent);
}

static void hold(struct block block, enum state state, uint32_t finding)
{
    *state_of(block) = state;
    count_block(block, finding);
    push_block(block, finding);
}

static void reach(struct block block, uint32_t parent, const struct holder *root)
{
    hold(block, REACHABLE, finding_of_held(LEAK_REACHABLE, block, parent, root));
}

/* A pointer to its start may still turn up. If none does, its chain runs through this one. */
static void see_inside(struct block block, uint32_t parent, const struct holder *root)
{
    *state_of(block) = SEEN_INSIDE;
    run.any_seen_inside = true;
    if (run.request->with_chains &&
        area_ensure(&doubts, (run.doubt_count + 1) * sizeof(struct doubt)))
        ((struct doubt *)doubts.bytes)[run.doubt_count++] =
            (struct doubt){block, finding_of_held(LEAK_POSSIBLE, block, parent, root)};
}

INLINE void follow(enum phase phase, uintptr_t word, uint32_t parent, const struct holder *root)
{
    struct block block;
    if (!heap_has(word) || !block_find(word, &block))
        return;
    uint8_t *state = state_of(block);
    if (*state == REACHABLE || !block_is_allocated(block))
        return;
    size_t offset = word - block_start(block);
    if (offset && offset >= bytes_of(block))
        return;
    if (phase == FIND_REACHABLE) {
        if (!offset || interior_is_conventional(word - offset, bytes_of(block), offset))
            reach(block, parent, root);
        else if (*state == UNSEEN)
            see_inside(block, parent, root);
    } else if (phase == FIND_POSSIBLE && *state == UNSEEN) {
        hold(block, POSSIBLE, finding_of_held(LEAK_POSSIBLE, block, parent, NULL));
    } else if (phase == FIND_LEADERS && state != run.leader &&
               (*state == UNSEEN || *state == LEADER)) {
        if (*state == UNSEEN)
            push_block(block, 0);
        *state = FOLLOWER;
        run.any_follower = true;
    } else if (phase == COUNT_FOLLOWERS && *state == FOLLOWER) {
        *state = COUNTED;
        count_block(block, finding_for(LEAK_INDIRECT, site_of(block), run.leader_finding));
        push_block(block, 0);
    }
}

/* Taking from the head finds the shortest chains; taking from the tail needs less memory. */
INLINE struct pending take_piece(bool from_head)
{
    struct pending *items = (struct pending *)queue.bytes;
    struct pending *next = &items[from_head ? run.head : run.tail - 1];
    struct pending piece = *next;
    if (piece.count > PIECE_WORDS) {
        piece.count = PIECE_WORDS;
        next->words += PIECE_WORDS;
        next->count -= PIECE_WORDS;
    } else if (!from_head) {
        run.tail--;
    } else if (++run.head > run.tail / 2) {
        run.tail -= run.head;
        memmove(items, items + run.head, run.tail * sizeof *items);
        run.head = 0;
    }
    return piece;
}

INLINE void drain(enum phase phase)
{
    while (run.head < run.tail) {
        struct pending piece = take_piece(phase <= FIND_POSSIBLE && run.request->with_chains);
        for (size_t at = 0; at < piece.count; at++)
            follow(phase, piece.words[at], piece.finding, NULL);
    }
}

static void drain_reachable(void)
{
    drain(FIND_REACHABLE);
}

static void visit_root(const uintptr_t *words, size_t count, struct holder holder)
{
    if (holder.kind != HOLDER_MEMORY)
        drain_reachable();
    for (size_t at = 0; at < count; at++, holder.address += sizeof *words) {
        follow(FIND_REACHABLE, words[at], 0, &holder);
        if (!run.request->with_chains && run.tail > PIECE_WORDS)
            drain_reachable();
    }
}

INLINE void for_each_block_in(enum state wanted, void (*visit)(struct block))
{
    FOR_EACH_SPAN(span) {
        const uint8_t *first = state_of((struct block){span, 0});
        for (size_t word = 0; word < span_word_count(span); word++)
            FOR_EACH_BIT(bit, span_word_allocated(span, word))
                if (first[word * 64 + bit] == wanted)
                    visit((struct block){span, word * 64 + bit});
    }
}

static void reach_if_root(struct block block)
{
    if (run.request->site_is_root(site_of(block)))
        reach(block, 0, &(struct holder){.kind = HOLDER_NONE});
}

static void hold_possibly(struct block block)
{
    hold(block, POSSIBLE, finding_for(LEAK_POSSIBLE, site_of(block), 0));
    drain(FIND_POSSIBLE);
}

static void find_possible(void)
{
    for (size_t at = 0; at < run.doubt_count; at++) {
        struct doubt doubt = ((struct doubt *)doubts.bytes)[at];
        if (*state_of(doubt.block) == SEEN_INSIDE)
            hold(doubt.block, POSSIBLE, doubt.finding);
    }
    drain(FIND_POSSIBLE);
    for_each_block_in(SEEN_INSIDE, hold_possibly);
}

/* It leads until a later one turns out to point to it. */
static void lead(struct block block)
{
    uint8_t *state = state_of(block);
    *state = LEADER;
    run.leader = state;
    push_block(block, 0);
    drain(FIND_LEADERS);
}

static void count_leader(struct block block)
{
    run.leader_finding = finding_for(LEAK_DIRECT, site_of(block), 0);
    count_block(block, run.leader_finding);
    if (run.any_follower) {
        push_block(block, 0);
        drain(COUNT_FOLLOWERS);
    }
}

static const char *classify_stopped(const struct stopped_world *world)
{
    run.out_of_memory = !slot_array_make(&states, 1);
    if (run.out_of_memory)
        return NULL;
    if (gc_settings.assessing)
        pass_over_freed();
    const char *failure = live_roots_visit(world, &run.request->caller, visit_root);
    if (failure)
        return failure;
    drain_reachable();
    for_each_block_in(UNSEEN, reach_if_root);
    if (run.any_seen_inside)
        for_each_block_in(SEEN_INSIDE, reach_if_root);
    drain_reachable();
    if (run.any_seen_inside)
        find_possible();
    for_each_block_in(UNSEEN, lead);
    for_each_block_in(LEADER, count_leader);
    return NULL;
}

const char *classify_heap(const struct classify_request *request)
{
    run = (__typeof__(run)){.request = request};
    struct stopped_world world;
    const char *failure = world_stop(&world);
    if (failure)
        return failure;
    failure = classify_stopped(&world);
    world_resume(&world);
    slot_array_release(&states);
    area_shrink(&queue, 0);
    area_shrink(&doubts, 0);
    if (!failure && run.out_of_memory)
        failure = "dustpan ran out of memory";
    if (failure)
        findings_clear();
    return failure;
}
