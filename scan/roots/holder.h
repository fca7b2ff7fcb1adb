/* Where a root lies. */
#pragma once

#include "heap/os/base.h"

/* A root that the program has declared lies nowhere. */
enum holder_kind { HOLDER_NONE, HOLDER_MEMORY, HOLDER_STACK, HOLDER_REGISTER, HOLDER_KERNEL };

/* The root word at which a chain of references starts. */
struct holder {
    uintptr_t address;
    int thread;
    uint8_t kind;
};
