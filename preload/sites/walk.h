/* Walks the calling thread's stack, frame by frame. */
#pragma once

#include "preload/options/options.h"
#include "preload/sites/frames.h"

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

enum { WALK_CHECK_LIMIT = 2 * DEPTH_LIMIT + 32 };

struct walk {
    uint32_t frames[DEPTH_LIMIT]; /* the program's own, innermost first */
    size_t frame_count;
    uint64_t checks[WALK_CHECK_LIMIT]; /* the words that the result depends on: see paths.h */
    size_t check_count;
    bool repeatable; /* whether the checks cover all of them */
    bool complete;   /* whether it reached an outermost frame */
};

/* Starts above `frame`, which is __builtin_frame_address(0) of a function that has not returned.
 * `add_frame` is for addresses that frame_find() does not know; it may give 0 to end the walk. */
void walk_stack(struct walk *walk, const uintptr_t *frame, uint32_t (*add_frame)(uintptr_t));
