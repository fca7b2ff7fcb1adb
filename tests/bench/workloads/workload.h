/* What the workloads share. Each prints a checksum of its data, which must not depend on the
 * allocator, and frees what it drops, so that one binary serves allocators and collectors. */
#pragma once

#include <error.h>
#include <inttypes.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline void *or_exit(void *block)
{
    if (block == NULL)
        error(1, 0, "out of memory");
    return block;
}

static inline unsigned number_given(int argc, char **argv, int index, unsigned otherwise)
{
    if (index >= argc)
        return otherwise;
    char *end;
    unsigned long number = strtoul(argv[index], &end, 10);
    if (*end != '\0' || number == 0 || number > UINT32_MAX)
        error(2, 0, "%s is not a positive number", argv[index]);
    return (unsigned)number;
}

/* Knuth's 64-bit linear congruence, with a fixed seed. For one thread only. */
static inline uint32_t random_below(uint32_t limit)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((state >> 32) * limit >> 32);
}

static inline void print_checksum(uint64_t checksum)
{
    printf("checksum %" PRIu64 "\n", checksum);
}

/* The longest time between two ticks: a pause as the program itself feels it. */
struct stall_clock {
    uint64_t last_ns; /* 0 before the first tick */
    uint64_t longest_ns;
};

static inline void stall_tick(struct stall_clock *stalls)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t now_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    if (stalls->last_ns != 0 && now_ns - stalls->last_ns > stalls->longest_ns)
        stalls->longest_ns = now_ns - stalls->last_ns;
    stalls->last_ns = now_ns;
}

static inline void stall_print(const struct stall_clock *stalls)
{
    fprintf(stderr, "measured stall=%f\n", (double)stalls->longest_ns / 1e6);
}
