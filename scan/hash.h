#pragma once

#include "heap/os/base.h"

/* Fibonacci hashing: the top bits of the product depend on all of the key. */
INLINE size_t hash_to_bits(uint64_t key, unsigned bits)
{
    return key * 0x9e3779b97f4a7c15 >> (64 - bits);
}
