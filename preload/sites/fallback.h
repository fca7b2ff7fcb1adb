/* libunwind, for the frames that cfi.h cannot step over: generated code, assembly without unwind
 * tables, and unusual rules. It is loaded in leaks mode only, and in a scope of its own, since the
 * _Unwind_* that it exports would break C++ exceptions. */
#pragma once

#include "preload/sites/walk.h"

/* From the library's constructor. */
void fallback_load(void);

struct fallback_step {
    struct position caller;
    const uintptr_t *return_slot; /* where these were read, or NULL */
    const uintptr_t *bp_slot;
};

enum fallback_result { FALLBACK_STEPPED, FALLBACK_ENDED, FALLBACK_BUSY };

enum fallback_result fallback_step(struct position position, struct fallback_step *step);

void fallback_forget_modules(void);
void fallback_before_fork(void);
void fallback_after_fork(bool in_child);

/* For the checking build: aborts unless libunwind finds the same stack above `frame`. */
void fallback_verify(const uintptr_t *frame, uint32_t site);
