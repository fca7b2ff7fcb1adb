#include "preload/sites/step.h"

#include "preload/sites/fallback.h"

#define USER_ADDRESS_END ((uintptr_t)1 << 47)

static const uintptr_t *locate(struct step *step, struct cfi_place place)
{
    step->uses_bp |= place.base == CFI_FROM_BP;
    uintptr_t base = place.base == CFI_FROM_CFA  ? step->cfa
                     : place.base == CFI_FROM_SP ? step->from.sp
                                                 : step->from.bp;
    return (const uintptr_t *)(base + (uintptr_t)(intptr_t)place.offset);
}

/* A frame lies above its callee, and within reach. Wrong unwind tables mostly fail this. */
static bool is_plausible(uintptr_t sp, uintptr_t cfa)
{
    return cfa - sp - 1 < GIB;
}

static enum step_result step_by_rule(const struct cfi_rule *rule, struct position *position,
                                     struct step *step)
{
    step->cfa = (uintptr_t)locate(step, rule->cfa);
    if (!is_plausible(position->sp - 1, step->cfa))
        return STEP_ENDED;
    if (rule->cfa.indirect) {
        if (!stack_can_read((const uintptr_t *)step->cfa))
            return STEP_UNSURE;
        step->cfa_slot = (const uintptr_t *)step->cfa;
        step->cfa = *step->cfa_slot;
    }
    if (!rule->signal_frame && !is_plausible(position->sp, step->cfa))
        return STEP_ENDED;
    const uintptr_t *return_slot = locate(step, rule->return_address);
    const uintptr_t *bp_slot = rule->bp.base >= CFI_FROM_CFA ? locate(step, rule->bp) : NULL;
    if (!stack_can_read(return_slot) || (bp_slot && !stack_can_read(bp_slot)))
        return STEP_UNSURE;
    step->return_slot = return_slot;
    step->return_word = *return_slot;
    step->bp_slot = bp_slot;
    if (bp_slot)
        position->bp = *bp_slot;
    position->address = step->return_word - !rule->signal_frame;
    position->sp = step->cfa;
    return step->return_word >= PAGE_BYTES ? STEP_MADE : STEP_ENDED;
}

enum step_result step_unusually(const struct frame *frame, struct position *position,
                                struct step *step)
{
    if (frame->rule.return_address.base == CFI_NOWHERE)
        return STEP_ENDED;
    if (frame->rule.cfa.base != CFI_UNKNOWN)
        return step_by_rule(&frame->rule, position, step);
    /* Without tables libunwind follows the frame pointer, if that can be one. */
    step->uses_bp = position->bp < USER_ADDRESS_END;
    return step->uses_bp ? fallback_step(position, step) : STEP_ENDED;
}
