#include "preload/sites/walk.h"

#include "preload/sites/paths.h"
#include "preload/sites/stacks.h"

#include <string.h>

/* Checks up to `wanted` of the first `count` remembered steps, innermost first. Returns SIZE_MAX if
 * they stand, or else how many steps lie beyond the one that fails. */
INLINE size_t confirm(const struct walker *walker, size_t count, uintptr_t bp, size_t wanted)
{
    const struct step *steps = walker->steps;
    if (steps[count - 1].needs_bp && steps[count - 1].from.bp != bp)
        return count - 1;
    if (count <= wanted && !walker->whole)
        return 0;
    const struct expected_word *first =
        walker->words + (count > wanted ? steps[count - wanted - 1].words_end : 0);
    const struct expected_word *end = walker->words + steps[count - 1].words_end;
    while (end > first && *end[-1].slot == end[-1].word)
        end--;
    if (end == first)
        return SIZE_MAX;
    while (count && walker->words + steps[count - 1].words_end >= end)
        count--;
    return count;
}

/* Fills in what follows from the step's place on top of the stack, but for its site. */
INLINE void push(struct walker *walker, struct step *step)
{
    const struct step *caller = walker->count++ ? step - 1 : NULL;
    bool caller_needs_bp = caller && caller->needs_bp;
    size_t end = caller ? caller->words_end : 0;
    if (caller_needs_bp && step->bp_slot)
        walker->words[end++] = (struct expected_word){step->bp_slot, caller->from.bp};
    if (step->return_slot)
        walker->words[end++] = (struct expected_word){step->return_slot, step->return_word};
    if (unlikely(step->cfa_slot))
        walker->words[end++] = (struct expected_word){step->cfa_slot, step->cfa};
    step->words_end = (uint16_t)end;
    step->needs_bp = step->uses_bp || (caller_needs_bp && !step->bp_slot);
}

static NOINLINE void drop_outer_steps(struct walker *walker)
{
    const size_t kept = MEMORY_LIMIT - WALK_LIMIT;
    memmove(walker->steps, walker->steps + walker->count - kept, kept * sizeof *walker->steps);
    walker->whole = false;
    for (walker->count = 0; walker->count < kept;)
        push(walker, &walker->steps[walker->count]);
}

INLINE uint32_t descend(struct walker *walker, uint32_t caller, uint32_t frame)
{
    struct edge *edge = &walker->edges[hash_to_bits((uint64_t)caller << 32 | frame, EDGE_BITS)];
    if (unlikely(edge->caller != caller || edge->frame != frame))
        *edge = (struct edge){caller, frame, stack_descend(caller, frame)};
    return edge->site;
}

INLINE uint32_t append_fresh(struct walker *walker, size_t fresh_count)
{
    if (unlikely(walker->count + fresh_count > MEMORY_LIMIT))
        drop_outer_steps(walker);
    uint32_t site = walker->count ? walker->steps[walker->count - 1].site : SITE_UNKNOWN;
    while (fresh_count--) {
        struct step *step = &walker->steps[walker->count];
        *step = walker->fresh[fresh_count];
        push(walker, step);
        step->site = site = step->frame ? descend(walker, site, step->frame) : site;
    }
    return site;
}

uint32_t walk_stack(struct walker *walker, const uintptr_t *frame)
{
    if (unlikely(walker->epoch != stacks_epoch())) {
        walker->epoch = stacks_epoch();
        walker->count = 0;
        memset(walker->edges, 0, sizeof walker->edges);
    }
    struct position position = position_above(frame);
    stack_bounds_begin((uintptr_t)frame);
    size_t old_count = walker->count; /* of the remembered steps that may still be met */
    size_t fresh_count = 0;
    size_t depth = 0;
    enum step_result result = STEP_MADE;
    while (result == STEP_MADE && fresh_count < 2 * (options.depth + OWN_FRAME_LIMIT)) {
        while (old_count && walker->steps[old_count - 1].from.sp < position.sp)
            old_count--;
        const struct step *old = &walker->steps[old_count ? old_count - 1 : 0];
        if (old_count && old->from.sp == position.sp && old->from.address == position.address) {
            size_t wanted = size_minus(options.depth, depth) + OWN_FRAME_LIMIT;
            size_t beyond = confirm(walker, old_count, position.bp, wanted);
            if (beyond == SIZE_MAX) {
                walker->count = old_count;
                return append_fresh(walker, fresh_count);
            }
            old_count = beyond;
        }
        uint32_t number = frame_at(position.address);
        if (unlikely(!number)) {
            result = STEP_UNSURE;
            break;
        }
        struct step *step = &walker->fresh[fresh_count++];
        result = step_up(frame_get(number), &position, step);
        step->frame = frame_get(number)->is_dustpan ? 0 : number;
        depth += step->frame != 0;
    }
    walker->count = 0;
    walker->whole = result == STEP_ENDED;
    uint32_t site = append_fresh(walker, fresh_count);
    if (result == STEP_UNSURE)
        walker->count = 0;
    return site;
}

size_t walk_list_checks(const struct walker *walker, const uintptr_t *frame,
                        uint64_t checks[static WALK_CHECK_LIMIT])
{
    size_t count = 0;
    size_t depth = 0;
    /* Most code keeps data in bp, so a saved one is checked only when a frame depends on it. */
    const uintptr_t *unchecked_bp = frame;
    bool fits = walker->count && path_check(frame, frame + 1, &checks[count++]);
    for (const struct step *step = walker->steps + walker->count; fits && step-- > walker->steps;) {
        depth += step->frame != 0;
        if (depth == options.depth)
            break;
        const uintptr_t *slots[] = {step->uses_bp ? unchecked_bp : NULL, step->cfa_slot,
                                    step->return_slot};
        for (size_t at = 0; at < COUNT_OF(slots) && fits; at++)
            if (slots[at])
                fits = count < WALK_CHECK_LIMIT && path_check(frame, slots[at], &checks[count++]);
        if (step->bp_slot || step->uses_bp)
            unchecked_bp = step->bp_slot;
    }
    return fits ? count : 0;
}
