/* Each program here runs the row that its first argument names. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
/* After a call, this keeps it from being a tail call, so that its frame stays on the stack. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

#define REQUIRE(truth) ((truth) ? (void)0 : (perror(#truth), _exit(99)))

struct row {
    const char *name;
    void (*run)(void);
};

#define ROW(function)       \
    {                       \
#function, function \
    }

#define RUN_ROW(...)                                                                     \
    int main(int count, char **arguments)                                                \
    {                                                                                    \
        static const struct row rows[] = {__VA_ARGS__};                                  \
        for (size_t index = 0; count > 1 && index < sizeof rows / sizeof *rows; index++) \
            if (strcmp(arguments[1], rows[index].name) == 0) {                           \
                rows[index].run();                                                       \
                return 0;                                                                \
            }                                                                            \
        return 98;                                                                       \
    }

static NOINLINE __attribute__((unused)) void lose(size_t bytes)
{
    USE(malloc(bytes));
}
