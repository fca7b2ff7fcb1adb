/* The runner. Heap and collector are process-wide, so each test gets a process of its own. */
#pragma once

#include "heap/os/base.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

void unit_register(const char *name, void (*test)(void));

#define TEST(name)                                                 \
    static void name(void);                                        \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        unit_register(#name, name);                                \
    }                                                              \
    static void name(void)

_Noreturn void unit_skip(const char *reason);

/* Runs `action` in a child, which must end well, or abort after printing `message`. */
void assert_passes(void (*action)(void *), void *argument);
void assert_aborts(void (*action)(void *), void *argument, const char *message);

/* Runs `action` in this process, and checks that its standard error contains `message`. */
void assert_prints(void (*action)(void *), void *argument, const char *message);

/* Each thread has its own sequence, which is the same in every run. */
void random_seed(uint64_t seed);
uint64_t random_word(void);
size_t random_below(size_t limit);

bool bytes_all_are(const void *bytes, size_t count, int value);
