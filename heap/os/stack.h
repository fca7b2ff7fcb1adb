/* Running on a stack of our own, since the program's may be nearly full. */
#pragma once

#include "heap/os/base.h"

/* Calls function(argument) on the stack that ends at `top`. The callee-saved registers are left
 * on the old stack, where a root scan finds them, and *left_at receives its stack pointer. */
void stack_call(void *argument, void (*function)(void *), void *top, uintptr_t *left_at);
