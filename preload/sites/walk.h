/* Walks the calling thread's stack. A walker remembers the last stack that it saw. The next mostly
 * differs only in its innermost frames, so once it meets a frame of the old one it just confirms
 * the rest. Only the innermost options.depth frames of a site are sure to be right. */
#pragma once

#include "preload/options/options.h"
#include "preload/sites/step.h"

enum {
    OWN_FRAME_LIMIT = 16,
    /* Going on beyond the depth lets the stack shrink a good way before it must be walked anew. */
    WALK_LIMIT = 2 * (DEPTH_LIMIT + OWN_FRAME_LIMIT),
    MEMORY_LIMIT = 2 * WALK_LIMIT,
    EDGE_BITS = 11,
    WALK_CHECK_LIMIT = 2 * (DEPTH_LIMIT + OWN_FRAME_LIMIT),
};

/* All zero is a new one. It is too large for the smallest stacks that programs allocate on. */
struct walker {
    uint32_t epoch; /* of the stacks that its sites belong to */
    bool whole;     /* whether steps[0] is an outermost frame */
    size_t count;
    struct step steps[MEMORY_LIMIT]; /* the last stack, outermost first */
    /* What its steps read, in the same order. Each step's words end at its `words_end`. */
    struct expected_word {
        const uintptr_t *slot;
        uintptr_t word;
    } words[3 * MEMORY_LIMIT];
    struct step fresh[WALK_LIMIT]; /* what is new in this one, innermost first */
    /* Recent answers of stack_descend(), which takes a lock. */
    struct edge {
        uint32_t caller;
        uint32_t frame;
        uint32_t site;
    } edges[1 << EDGE_BITS];
};

/* The site of the stack above `frame`, which is __builtin_frame_address(0) of a function that has
 * not returned. */
uint32_t walk_stack(struct walker *walker, const uintptr_t *frame);

/* Lists the words that decided the last walk, as paths.h wants them. 0 if that is not possible. */
size_t walk_list_checks(const struct walker *walker, const uintptr_t *frame,
                        uint64_t checks[static WALK_CHECK_LIMIT]);
