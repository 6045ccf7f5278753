// hash.h: the hashes behind maps, checksums and cache keys. They are the same on every machine.
#pragma once

#include "base/compiler.h"

uint64_t sxt_hash_bytes(const void *bytes, size_t length, uint64_t seed);

// Every bit of `value` reaches every bit of the result.
static inline uint64_t sxt_hash_u64(uint64_t value)
{
    sxt_u128 product = (sxt_u128)(value ^ 0x2d358dccaa6c78a5U) * 0x9e3779b97f4a7c15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}
