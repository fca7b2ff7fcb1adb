/* The program may trap floating-point exceptions, or look at their flags. Code that computes with
 * doubles runs between these two. */
#pragma once

#include "heap/os/base.h"

INLINE uint32_t fpu_borrow(void)
{
    enum { DEFAULT_CONTROL = 0x1f80 };
    uint32_t programs;
    __asm__ volatile("stmxcsr %0; ldmxcsr %1"
                     : "=m"(programs)
                     : "m"((uint32_t){DEFAULT_CONTROL})
                     : "memory");
    return programs;
}

INLINE void fpu_return(uint32_t programs)
{
    __asm__ volatile("ldmxcsr %0" : : "m"(programs) : "memory");
}
