/* One step up a stack, with a record of the words that decided it. */
#pragma once

#include "preload/sites/frames.h"
#include "preload/sites/stack_bounds.h"

/* Where a frame is. `address` lies inside the call instruction, or is the interrupted one. */
struct position {
    uintptr_t address;
    uintptr_t sp;
    uintptr_t bp;
};

/* The caller of the function whose frame address this is. */
INLINE struct position position_above(const uintptr_t *frame)
{
    return (struct position){frame[1] - 1, (uintptr_t)(frame + 2), frame[0]};
}

/* From the same address and stack pointer, the step leads to the same caller as long as the return
 * slot and the CFA slot hold the same words, and bp is the same if it was used. */
struct step {
    const uintptr_t *return_slot; /* NULL if there was none to read */
    uintptr_t return_word;
    const uintptr_t *bp_slot;  /* of the caller's bp; NULL if this frame leaves bp alone */
    const uintptr_t *cfa_slot; /* NULL unless the caller's stack pointer is stored */
    uintptr_t cfa;
    struct position from;
    bool uses_bp;

    /* The walker's: */
    bool needs_bp; /* this step uses it, or passes it on to one that does */
    uint16_t words_end;
    uint32_t frame; /* 0 for one of dustpan's own */
    uint32_t site;  /* of the stack from here outwards */
};

enum step_result {
    STEP_MADE,
    STEP_ENDED,  /* there is no caller */
    STEP_UNSURE, /* it ends here for now, but the record does not tell why */
};

enum step_result step_unusually(const struct frame *frame, struct position *position,
                                struct step *step);

/* Moves `position` to the caller, and fills in `step`. */
INLINE enum step_result step_up(const struct frame *frame, struct position *position,
                                struct step *step)
{
    const struct cfi_rule *rule = &frame->rule;
    *step = (struct step){.from = *position};
    if (unlikely(!frame->plain))
        return step_unusually(frame, position, step);
    position->sp += (uintptr_t)rule->cfa.offset;
    if (unlikely(!stack_can_read((const uintptr_t *)position->sp - 1)))
        return STEP_UNSURE;
    step->return_slot = (const uintptr_t *)position->sp - 1;
    step->return_word = *step->return_slot;
    position->address = step->return_word - 1;
    if (rule->bp.base == CFI_FROM_CFA) {
        const uintptr_t *slot =
            (const uintptr_t *)(position->sp + (uintptr_t)(intptr_t)rule->bp.offset);
        if (unlikely(!stack_can_read(slot)))
            return STEP_UNSURE;
        step->bp_slot = slot;
        position->bp = *slot;
    }
    return step->return_word >= PAGE_BYTES ? STEP_MADE : STEP_ENDED;
}
