// state_answer.h: what `state`, `threads`, `cpus` and `index` share: their options, and the way from a query
// to one table with rows from each history. The first rows are held back, so that damage to a cached history
// is nearly always mended unseen.
#pragma once

#include "index/histories.h"
#include "query/needs.h"
#include "query/option.h"
#include "query/query.h"

struct sxt_state_args {
    struct sxt_texts models, attrs;
    sxt_ns at;
};

#define SXT_MODEL_OPTION                                                                                     \
    {                                                                                                        \
        "model", SXT_OPTION_PATHS, offsetof(struct sxt_state_args, models), "FILE",                          \
            "use this model, in YAML or Trace Compass XML, and none of the usual ones; may be given again",  \
            NULL, 0                                                                                          \
    }
#define SXT_AT_OPTION                                                                                        \
    {                                                                                                        \
        "at", SXT_OPTION_TIME, offsetof(struct sxt_state_args, at), "TIME", "only this instant", NULL, 0     \
    }

enum { SXT_STATE_MOST_COLUMNS = 16 };

struct sxt_state_answer {
    struct sxt_query *query;
    const struct sxt_state_args *args;
    const struct sxt_table *table;
    enum sxt_states_purpose purpose;
    // Gives the rows of one history to sxt_state_answer_row.
    struct sxt_error *(*rows)(struct sxt_state_answer *answer, const struct sxt_host_history *history);
    // Optional. Comes after all the histories' rows, and may refuse the answer.
    struct sxt_error *(*check)(const struct sxt_state_answer *answer, const struct sxt_states *states);
    uint64_t tally; // For those two. It starts from zero.

    SXT_ARRAY(struct sxt_value) held;
    struct sxt_arena held_text;
    const char *names[SXT_STATE_MOST_COLUMNS];
    size_t columns;
    const struct sxt_expr *row_filter; // Or NULL.
    bool begun;
};

// Fill in the members up to `check`, and leave the rest zeroed.
SXT_MUST_USE struct sxt_error *sxt_state_answer_run(struct sxt_state_answer *answer);
// Whether --filter lets a row through. Giving one that it does not is harmless.
SXT_MUST_USE struct sxt_error *sxt_state_answer_admits(const struct sxt_state_answer *answer,
                                                       const struct sxt_value *cells, bool *ret);
SXT_MUST_USE struct sxt_error *sxt_state_answer_row(struct sxt_state_answer *answer,
                                                    const struct sxt_value *cells);

// The stretch that totals are clipped to: the part of the query's span that the history covers.
struct sxt_span sxt_state_answer_span(const struct sxt_state_answer *answer,
                                      const struct sxt_host_history *history);

// The `missing` hooks for each purpose.
SXT_MUST_USE struct sxt_error *sxt_state_missing(const struct sxt_set *set, struct sxt_lack *lack);
SXT_MUST_USE struct sxt_error *sxt_schedule_missing(const struct sxt_set *set, struct sxt_lack *lack);
