/* libunwind, for the frames that cfi.h cannot step over: generated code, assembly without unwind
 * tables, and unusual rules. It is loaded in leaks mode only, and in a scope of its own, since the
 * _Unwind_* that it exports would break C++ exceptions. */
#pragma once

#include "preload/sites/step.h"

/* From the library's constructor. */
void fallback_load(void);

/* The rest of step_up(). */
enum step_result fallback_step(struct position *position, struct step *step);

void fallback_forget_modules(void);
void fallback_before_fork(void);
void fallback_after_fork(bool in_child);

/* For the checking build: aborts unless libunwind finds the same stack above `frame`. */
void fallback_verify(const uintptr_t *frame, uint32_t site);
