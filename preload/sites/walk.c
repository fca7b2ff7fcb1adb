#include "preload/sites/walk.h"

#include "preload/sites/fallback.h"
#include "preload/sites/paths.h"

struct walker {
    struct walk *walk;
    const uintptr_t *origin;
    struct position position;
    /* Where bp was read from, until a frame depends on it. Most code uses it for data. */
    const uintptr_t *unchecked_bp;
};

static uintptr_t read_checked(struct walker *walker, const uintptr_t *slot)
{
    struct walk *walk = walker->walk;
    if (walk->check_count < WALK_CHECK_LIMIT &&
        path_check(walker->origin, slot, &walk->checks[walk->check_count]))
        walk->check_count++;
    else
        walk->repeatable = false;
    return *slot;
}

static uintptr_t use_bp(struct walker *walker)
{
    if (walker->unchecked_bp)
        read_checked(walker, walker->unchecked_bp);
    walker->unchecked_bp = NULL;
    return walker->position.bp;
}

static const uintptr_t *locate(struct walker *walker, struct cfi_place place, uintptr_t cfa)
{
    uintptr_t base = place.base == CFI_FROM_CFA  ? cfa
                     : place.base == CFI_FROM_SP ? walker->position.sp
                                                 : use_bp(walker);
    return (const uintptr_t *)(base + (uintptr_t)(intptr_t)place.offset);
}

/* A frame lies above its callee, and within reach. Wrong unwind tables mostly fail this. */
static bool is_plausible(uintptr_t sp, uintptr_t cfa)
{
    return cfa - sp - 1 < GIB;
}

static bool step_by_rule(struct walker *walker, const struct cfi_rule *rule)
{
    const uintptr_t *cfa_place = locate(walker, rule->cfa, 0);
    if (!is_plausible(walker->position.sp - 1, (uintptr_t)cfa_place))
        return false;
    uintptr_t cfa = rule->cfa.indirect ? read_checked(walker, cfa_place) : (uintptr_t)cfa_place;
    if (!rule->signal_frame && !is_plausible(walker->position.sp, cfa))
        return false;
    uintptr_t address = read_checked(walker, locate(walker, rule->return_address, cfa));
    if (rule->bp.base >= CFI_FROM_CFA) {
        walker->unchecked_bp = locate(walker, rule->bp, cfa);
        walker->position.bp = *walker->unchecked_bp;
    }
    walker->position.address = address - !rule->signal_frame;
    walker->position.sp = cfa;
    return address >= PAGE_BYTES;
}

static bool step_by_libunwind(struct walker *walker)
{
    /* Without tables it follows the frame pointer. One that is no address leads nowhere. */
    if (walker->position.bp > CHECK_VALUE_MASK)
        return false;
    use_bp(walker);
    struct fallback_step step;
    enum fallback_result result = fallback_step(walker->position, &step);
    if (result == FALLBACK_BUSY || (result == FALLBACK_STEPPED && !step.return_slot))
        walker->walk->repeatable = false;
    if (result != FALLBACK_STEPPED)
        return false;
    if (step.return_slot)
        read_checked(walker, step.return_slot);
    walker->position = step.caller;
    walker->unchecked_bp = step.bp_slot;
    return true;
}

void walk_stack(struct walk *walk, const uintptr_t *frame, uint32_t (*add_frame)(uintptr_t))
{
    walk->frame_count = 0;
    walk->check_count = 0;
    walk->repeatable = true;
    walk->complete = false;
    struct walker walker = {walk, frame, position_above(frame), frame};
    read_checked(&walker, frame + 1);
    for (size_t steps = 0; steps < 2 * DEPTH_LIMIT; steps++) {
        uint32_t number = frame_find(walker.position.address);
        if (unlikely(!number) && !(number = add_frame(walker.position.address))) {
            walk->repeatable = false;
            return;
        }
        const struct frame *found = frame_get(number);
        if (!found->module || !found->module->is_dustpan)
            walk->frames[walk->frame_count++] = number;
        walk->complete = found->rule.return_address.base == CFI_NOWHERE;
        if (walk->complete || walk->frame_count == options.depth)
            return;
        if (!(found->rule.cfa.base == CFI_UNKNOWN ? step_by_libunwind(&walker)
                                                  : step_by_rule(&walker, &found->rule)))
            return;
    }
}
