/* Percentiles of durations, to within an eighth. Any thread may add. */
#pragma once

#include "heap/os/base.h"

struct histogram {
    uint64_t counts[64 * 8];
    uint64_t most;
};

void histogram_add(struct histogram *histogram, uint64_t value);

/* 0 if it is empty. */
uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent);
