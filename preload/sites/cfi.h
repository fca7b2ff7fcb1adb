/* Reads from a module's .eh_frame where a frame keeps its caller's registers. Takes no lock and
 * allocates nothing, so it works before constructors, in signal handlers and after fork. It knows
 * the forms that compilers emit; libunwind handles the rest. */
#pragma once

#include "heap/os/base.h"

enum cfi_base {
    CFI_UNCHANGED, /* the register still holds the caller's value */
    CFI_NOWHERE,   /* for the return address: this is the outermost frame */
    CFI_UNKNOWN,
    CFI_FROM_CFA,
    CFI_FROM_SP,
    CFI_FROM_BP,
};

/* An address: a base plus an offset. */
struct cfi_place {
    int32_t offset;
    uint8_t base;
    bool indirect; /* for the CFA: it is stored at that address */
};

/* The CFA is the caller's stack pointer. */
struct cfi_rule {
    struct cfi_place cfa;
    struct cfi_place return_address;
    struct cfi_place bp;
    bool signal_frame; /* the caller was interrupted, so its address is no return address */
};

enum { CFI_OTHER_SAVED = 5 };

struct cfi_row {
    struct cfi_rule rule;
    struct cfi_place others[CFI_OTHER_SAVED]; /* rbx and r12 to r15 */
    uintptr_t function;
};

/* `index` is the module's .eh_frame_hdr, or NULL. False if the rule for `pc` is missing or is of
 * another form. */
bool cfi_find(const void *index, uintptr_t pc, struct cfi_row *row);
