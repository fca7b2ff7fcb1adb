/* Allocation sites: the note that ties a block to the stack that allocated it. Run mode notes
 * a sample, and the other modes every block. */
#pragma once

#include "preload/sites/capture.h"
#include "preload/sites/sampling.h"

INLINE void sites_note(struct block block, uint32_t site, size_t requested)
{
    *note_of(block) = note_for(block, site, requested);
}

/* The program freed a block that stays allocated, so it is no leak. */
INLINE void sites_forget(struct block block)
{
    note_of(block)->site = SITE_NONE;
}

/* The allocator's dead frames hold the new block's address, and registers of the program's that
 * they saved. Later frames lie over them with gaps, where those words would hide leaks. A function
 * that has just made a call uses this to zero that many bytes below its stack pointer. */
enum { WIPE_SHALLOW = 256, WIPE_DEEP = 1024 };

#define sites_wipe_stack(bytes)                          \
    __asm__ volatile("pxor %%xmm0, %%xmm0\n\t"           \
                     ".set .Lbelow, 0\n\t"               \
                     ".rept %c0 / 16\n\t"                \
                     ".set .Lbelow, .Lbelow - 16\n\t"    \
                     "movups %%xmm0, .Lbelow(%%rsp)\n\t" \
                     ".endr"                             \
                     :                                   \
                     : "i"(bytes)                        \
                     : "xmm0", "memory")
