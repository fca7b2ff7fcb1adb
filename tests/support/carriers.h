/* Ways to leave a pointer with the kernel and get it back later. */
#pragma once

#include "tests/support/case.h"

enum { CARRIER_CAPACITY = 63, CARRIERS = 36 };

/* Pointers are put under the ids 0, 1, 2 and so on, and taken in the same order. Once all are
 * taken, the ids may be used again. */
struct carrier {
    const char *name;
    void (*open)(void);
    void (*put)(int id, void *pointer);
    void *(*take)(int id);
    /* Destroys the carrier with its pointers still inside; NULL if that cannot be done. */
    void (*abandon)(void);
};

extern const struct carrier carriers[CARRIERS];
