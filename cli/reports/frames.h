/* Which frames of a stack matter to a reader, and what to call them. */
#pragma once

#include "cli/reports/model.h"

/* Its function, or else its module's name and the offset. Printable. */
const char *frame_label(const struct frame *frame);

/* "libfoo.so.1+0x1a2b" */
const char *frame_address(const struct frame *frame);

/* Without the C library's frames from before main() or a thread's start routine. */
struct stack stack_without_startup(struct stack stack);

/* The first frame that is no allocation wrapper. NULL for an empty stack. */
const struct frame *stack_head(struct stack stack);
