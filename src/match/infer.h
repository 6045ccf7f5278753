// infer.h: fills in what a question leaves out: the events from their names, and the key from a sample of
// their data. The kernel's events are only considered when the user's own give no pair.
// All of that is a guess until it has been verified on the whole trace (verify.c).
#pragma once

#include "match/sample.h"

struct sxt_candidate {
    struct sxt_question question; // Complete.
    bool kernel;
    bool well_known; // One of the questions that people ask of a kernel.
    uint64_t pairs;  // In the sample, or once it is verified in the trace,
    sxt_ns total;    // and about how long they last together.

    struct sxt_key_guess guess;
    bool guessed_key, verified;
    bool compares_spare; // The pass compares all the spare columns, not just the owner.
    bool untied;         // Nothing says which end goes with which start.
    sxt_ns projected;    // The total, if the trace goes on as the sample began.
    sxt_ns open_until;   // As in sxt_sample_guess_key.
};

// The best first: that whose pairs take most time, which among nested spans is the outermost.
struct sxt_candidates {
    SXT_ARRAY(struct sxt_candidate) list;
    struct sxt_arena arena;
};

// Gives at least one candidate, or SXT_E_NOT_FOUND. They borrow text from `partial` and from the set.
SXT_MUST_USE struct sxt_error *sxt_candidates_init(struct sxt_candidates *candidates,
                                                   const struct sxt_set *set,
                                                   const struct sxt_question *partial);
// Only the application's own events, and only those that make pairs; so there may be none.
SXT_MUST_USE struct sxt_error *sxt_candidates_init_own(struct sxt_candidates *candidates,
                                                       const struct sxt_set *set);
void sxt_candidates_deinit(struct sxt_candidates *candidates);
SXT_DEFINE_AUTO_VALUE(sxt_candidates)

// These two mend the guesses that the trace does not bear out, drop the candidates that have no key, and rank
// the rest again. If none is left they ask for a key, with SXT_E_NOT_FOUND. Collective.
SXT_MUST_USE struct sxt_error *sxt_candidates_verify(struct sxt_candidates *candidates,
                                                     const struct sxt_set *set);
// Only sees to it that the first is right. `seen` is what a pass with the present first gave, or NULL.
SXT_MUST_USE struct sxt_error *sxt_candidates_verify_first(struct sxt_candidates *candidates,
                                                           const struct sxt_set *set,
                                                           const struct sxt_pairing_tally *seen);
void sxt_candidates_rank(struct sxt_candidates *candidates);
// Its question for a user to take up. A key that is still a guess is left out, since one that is given is
// trusted.
struct sxt_question sxt_candidate_offer(const struct sxt_candidate *candidate);

// Whether the names alone suggest any pair. It reads no events.
SXT_MUST_USE struct sxt_error *sxt_names_suggest_pairs(const struct sxt_set *set, bool *ret);

static inline bool sxt_question_is_complete(const struct sxt_question *question)
{
    return question->from && question->to && question->key;
}

// Appends the options that ask the question, quoted for a shell.
void sxt_question_options(struct sxt_text *out, const struct sxt_question *question);
