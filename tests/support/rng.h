// rng.h: seeded random numbers (SplitMix64), the same on every machine. Start from {seed}.
#pragma once

#include "base/compiler.h"

struct rng {
    uint64_t state;
};

static inline uint64_t rng_next(struct rng *rng)
{
    uint64_t mixed = rng->state += 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111ebU;
    return mixed ^ mixed >> 31;
}

static inline uint64_t rng_below(struct rng *rng, uint64_t limit)
{
    return limit ? rng_next(rng) % limit : 0;
}

// Both ends included.
static inline uint64_t rng_between(struct rng *rng, uint64_t low, uint64_t high)
{
    return low + rng_below(rng, high - low + 1);
}

static inline bool rng_one_in(struct rng *rng, uint64_t times)
{
    return rng_below(rng, times) == 0;
}

// One of the numbers listed.
#define RNG_PICK(rng, ...)                                                                                   \
    ({                                                                                                       \
        const uint64_t choices_[] = {__VA_ARGS__};                                                           \
        choices_[rng_below(rng, SXT_COUNT(choices_))];                                                       \
    })
