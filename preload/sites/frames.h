/* Each code address seen in a stack, once, with the rule that leads to its caller. Frames are
 * numbered from 1 and never change. Anyone may read; writers hold the lock in capture.c. */
#pragma once

#include "preload/sites/cfi.h"
#include "preload/sites/modules.h"

struct frame {
    uintptr_t address;           /* inside the call instruction */
    const struct module *module; /* NULL for generated code */
    struct cfi_rule rule;        /* with CFI_UNKNOWN for the CFA if there is none */
    uint32_t next_in_bucket;
};

/* The frame for this address in the code that is loaded now, or 0. */
uint32_t frame_find(uintptr_t address);

/* Returns 0 when memory has run out. */
uint32_t frame_add(uintptr_t address);

const struct frame *frame_get(uint32_t number);
uint32_t frame_count(void);
