// sample.h: the first few thousand events of each side of a question, and the key that suits them best.
// It holds hashes of values, not values: a collision could only spoil a guess, never a pair.
#pragma once

#include "match/match.h"

struct sxt_sample;

// If the matcher has a key, that is the only one tried. It is borrowed for the sample's lifetime.
SXT_MUST_USE struct sxt_error *sxt_sample_create(const struct sxt_matcher *matcher, struct sxt_sample **ret);
void sxt_sample_destroy(struct sxt_sample *sample);

// Events come in time order. Those of other classes, or beyond what it needs, are ignored.
SXT_MUST_USE struct sxt_error *sxt_sample_add(struct sxt_sample *sample, const struct sxt_event *event,
                                              struct sxt_expr_env *env);
bool sxt_sample_is_full(const struct sxt_sample *sample);

struct sxt_key_choice {
    const char *key; // As --key takes it; NULL if the matcher has its own.
    uint64_t pairs;  // That it gives in the sample,
    sxt_ns total;    // and about how long they last together.
};

SXT_MUST_USE struct sxt_error *sxt_sample_choose_key(struct sxt_sample *sample, struct sxt_arena *arena,
                                                     struct sxt_key_choice *ret);
