// sample.h: the first few thousand events of each side of a question, and the key that suits them best.
// It holds hashes of values, not values: a collision could only spoil a guess, never a pair.
#pragma once

#include "match/match.h"

struct sxt_sample;

// If the matcher has a key, that is the only one tried. It is borrowed for the sample's lifetime.
SXT_MUST_USE struct sxt_error *sxt_sample_create(const struct sxt_matcher *matcher, struct sxt_sample **ret);
void sxt_sample_destroy(struct sxt_sample *sample);

// Fills the samples from the first events of their classes. Collective: the rows meet at the leader.
SXT_MUST_USE struct sxt_error *sxt_samples_fill(const struct sxt_set *set, struct sxt_sample *const *samples,
                                                size_t count);

// A column is something that both events have: some fields, then thread, CPU, process and host. A key is a
// set of columns, written as a mask.
enum { SXT_SAMPLE_FIELDS = 12, SXT_SAMPLE_COLUMNS = SXT_SAMPLE_FIELDS + 4 };
#define SXT_KEY_FIELDS ((1U << SXT_SAMPLE_FIELDS) - 1)
#define SXT_KEY_THREAD (1U << SXT_SAMPLE_FIELDS)
#define SXT_KEY_PROCESS (SXT_KEY_THREAD << 2)

struct sxt_key_guess {
    const char *names[SXT_SAMPLE_COLUMNS]; // Borrowed from the set.
    unsigned key;                          // Means nothing if the matcher has its own.
    unsigned spare;                        // The other columns that the sample does not rule out.
    unsigned constant;                     // Fields that had one value.
    unsigned owner;                        // SXT_KEY_PROCESS for a program's spans, if they name theirs.
    bool global_ids;                       // Several processes start spans, never with the same fields.
    bool contested;                        // The key was open more than once.
    bool one_flow;                         // The events are of one stream, and have no thread.
    bool cut;                              // The trace has more of these events than the sample, or may have.
    bool crowded_out;                      // Other samples' events used up its turn.
    uint64_t pairs;                        // That the key gives in the sample,
    sxt_ns total;                          // about how long they last together,
    struct sxt_span span;                  // and the time that it covers.
};

// Starts that are still open count towards `total` as far as `open_until`, unless that is SXT_NO_TIME.
// Collective: all get the leader's guess.
SXT_MUST_USE struct sxt_error *sxt_sample_guess_key(struct sxt_sample *sample, sxt_ns open_until,
                                                    struct sxt_key_guess *ret);
// The columns, as --key takes them.
SXT_MUST_USE struct sxt_error *sxt_key_guess_text(const struct sxt_key_guess *guess, unsigned columns,
                                                  struct sxt_arena *arena, const char **ret);

// The expression for the process that a span is expected to stay in, or NULL.
static inline const char *sxt_key_guess_owner(const struct sxt_key_guess *guess)
{
    return guess->owner & ~guess->key ? guess->names[__builtin_ctz(guess->owner)] : NULL;
}
