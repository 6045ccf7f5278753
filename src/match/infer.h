// infer.h: fills in what a question leaves out: the events from their names, and the key from a sample of
// their data. The kernel's events are only considered when the user's own give no pair.
#pragma once

#include "match/match.h"

struct sxt_candidate {
    struct sxt_question question; // Complete.
    bool kernel;
    bool well_known; // One of the questions that people ask of a kernel.
    uint64_t pairs;  // In the sample,
    sxt_ns total;    // and about how long they last together.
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
void sxt_candidates_deinit(struct sxt_candidates *candidates);
SXT_DEFINE_AUTO_VALUE(sxt_candidates)

// Whether the names alone suggest any pair. It reads no events.
SXT_MUST_USE struct sxt_error *sxt_names_suggest_pairs(const struct sxt_set *set, bool *ret);

static inline bool sxt_question_is_complete(const struct sxt_question *question)
{
    return question->from && question->to && question->key;
}

// Appends the options that ask the question, quoted for a shell.
void sxt_question_options(struct sxt_text *out, const struct sxt_question *question);
