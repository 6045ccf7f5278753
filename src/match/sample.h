// sample.h: the first few thousand events of each side of a question, and the key that suits them best.
// It holds hashes of values, not values: a collision could only spoil a guess, never a pair.
#pragma once

#include "match/match.h"

struct sxt_sample;

// If the matcher has a key, that is the only one tried. It is borrowed for the sample's lifetime.
SXT_MUST_USE struct sxt_error *sxt_sample_create(const struct sxt_matcher *matcher, struct sxt_sample **ret);
void sxt_sample_destroy(struct sxt_sample *sample);

// Fills the samples from the first events of `classes`. Collective: the rows meet at the leader.
SXT_MUST_USE struct sxt_error *sxt_samples_fill(const struct sxt_set *set, const bool *classes,
                                                struct sxt_sample *const *samples, size_t count);

struct sxt_key_choice {
    const char *key; // As --key takes it; NULL if the matcher has its own.
    uint64_t pairs;  // That it gives in the sample,
    sxt_ns total;    // and about how long they last together.
};

// Collective: all get the leader's choice.
SXT_MUST_USE struct sxt_error *sxt_sample_choose_key(struct sxt_sample *sample, struct sxt_arena *arena,
                                                     struct sxt_key_choice *ret);
