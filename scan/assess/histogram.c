#include "scan/assess/histogram.h"

/* A value counts by its four highest bits. */
void histogram_add(struct histogram *histogram, uint64_t value)
{
    size_t shift = 60 - (size_t)__builtin_clzll(value | 8);
    add_relaxed(&histogram->counts[8 * shift + (value >> shift)], 1);
    if (value > load_relaxed(&histogram->most))
        store_relaxed(&histogram->most, value);
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent)
{
    uint64_t total = 0;
    for (size_t at = 0; at < COUNT_OF(histogram->counts); at++)
        total += histogram->counts[at];
    size_t at = 0;
    for (uint64_t seen = 0; at + 1 < COUNT_OF(histogram->counts); at++)
        if ((seen += histogram->counts[at]) * 100 >= total * percent)
            break;
    size_t shift = size_minus(at / 8, 1);
    return size_min(((at - 8 * shift + 1) << shift) - 1, histogram->most);
}
