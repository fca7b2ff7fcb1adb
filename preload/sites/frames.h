/* Each code address seen in a stack, once, with the rule that leads to its caller. Frames are
 * numbered from 1 and never change. */
#pragma once

#include "preload/sites/cfi.h"
#include "preload/sites/modules.h"

struct frame {
    uintptr_t address;           /* inside the call instruction */
    const struct module *module; /* NULL for generated code */
    struct cfi_rule rule;        /* with CFI_UNKNOWN for the CFA if there is none */
    uint32_t next_in_bucket;
    bool plain; /* of a fixed size, with the return address at its top */
    bool is_dustpan;
};

/* The frame for this address in the code that is loaded now. It takes tables_lock if the frame is
 * new, and gives 0 when memory has run out. */
uint32_t frame_at(uintptr_t address);

const struct frame *frame_get(uint32_t number);
