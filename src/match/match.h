// match.h: pairs the events of a trace set by key.
//
//     question ─► infer.h fills in the blanks ─► matcher ─► pairer.h ─► the caller's sink
//
// A matcher is a question compiled for one set, which it borrows. It never changes, and can be run again.
#pragma once

#include "expr/expr.h"
#include "match/pairer.h"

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

struct sxt_match_sink {
    struct sxt_pair_sink pairs;
    // Optional. The one chance to look at an event: *tag comes back with its end.
    struct sxt_error *(*tag)(void *context, const struct sxt_event *event, struct sxt_expr_env *env,
                             uint32_t *tag);
    // Optional. Damage makes pairs doubtful, but is only found by reading. When some turns up, this tells the
    // sink to forget all, and pairing starts again. A sink that cannot forget costs a scan beforehand.
    void (*restart)(void *context);
    bool damage_is_known; // These events have all been read before, which spares that scan.
    // Optional, and collective. One comes before each pass, the other before what is still open is given out.
    struct sxt_error *(*begin)(void *context);
    struct sxt_error *(*before_open)(void *context);
    struct sxt_pairing_tally *tally; // Optional. Gets that of the whole team.

    // In a team, each peer's sink gets the pairs of some keys. With `at_leader`, or without `restart`, the
    // leader's gets them all, in the order that one process would give.
    bool at_leader;
    // Optional. An end that goes to another peer takes along what `depart` appends, if anything, for
    // `arrive`.
    struct sxt_error *(*depart)(void *context, const struct sxt_end *end, struct sxt_text *extra);
    struct sxt_error *(*arrive)(void *context, struct sxt_end *end, struct sxt_str extra);
};

// Reads every event of the question's classes. An event that lacks part of its key is unmatched. Collective.
SXT_MUST_USE struct sxt_error *sxt_match(const struct sxt_matcher *matcher,
                                         const struct sxt_match_sink *sink);
