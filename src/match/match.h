// match.h: pairs the events of a trace set by key.
//
//     question ─► infer.h fills in the blanks ─► matcher ─► pairer.h ─► the caller's sink
//
// A matcher is a question compiled for one set, which it borrows. It never changes, and can be run again.
#pragma once

#include "match/sink.h"

// As a user puts it. The text is borrowed.
struct sxt_question {
    const char *from, *to; // Names of events, as sxt_select_classes takes them.
    const char *key;       // Expressions with commas between them. With none, any start suits any end.
    const char *to_key;    // NULL when the second event spells the key as the first does.
    enum sxt_pairing pairing;
    const char *spare; // Optional. Expressions beside a guessed key, which the tally compares.
};

// One end of the question.
struct sxt_match_side {
    bool *classes; // By index.
    const struct sxt_event_class *first;
    const char *name; // The events' full name, or the pattern if they have several.
    struct sxt_expr_list key;
};

struct sxt_matcher {
    const struct sxt_set *set;
    struct sxt_match_side from, to;
    bool *classes; // Those of either side.
    bool kernel;   // They are a kernel's events.
    bool periodic; // Some event is both an end and the next start.
    struct sxt_pairing_rules rules;
    struct sxt_expr_list spare;
    struct sxt_expr *tid;
    struct sxt_arena arena;
};

SXT_MUST_USE struct sxt_error *sxt_matcher_init(struct sxt_matcher *matcher, const struct sxt_set *set,
                                                const struct sxt_question *question);
void sxt_matcher_deinit(struct sxt_matcher *matcher);
SXT_DEFINE_AUTO_VALUE(sxt_matcher)

// Reads every event of the question's classes. An event that lacks part of its key is unmatched. Collective.
SXT_MUST_USE struct sxt_error *sxt_match(const struct sxt_matcher *matcher,
                                         const struct sxt_match_sink *sink);
