// pairs.h: what the parts of `latency` share, and what `why` builds on. pair_question.c takes the
// question, pairs.c gathers pairs, latency_rows.c lists them, pair_summary.c sums them up,
// pair_verdict.c checks the sums, pair_team.c joins the peers of a team, and latency.c reports.
#pragma once

#include "aggregate/distribution.h"
#include "aggregate/top.h"
#include "match/infer.h"
#include "query/needs.h"
#include "query/option.h"
#include "query/query.h"
#include "request/check.h"
#include "request/open_starts.h"
#include "trace/open.h"

// The most rows of a table that is sorted, unless --top asks for more.
enum { SXT_MAX_LISTED = 50000 };

// What a group's histogram does not say.
struct sxt_pair_counts {
    uint64_t unmatched_from, unmatched_to, doubtful, negative, over, contested;
    uint64_t pairs;     // Only in a sum.
    uint64_t set_aside; // Pairs that are too doubtful to be in the histogram.
    uint64_t untimed;   // Those of them across a step of the clock, which have no latency.
    uint64_t waits[SXT_WAIT_KINDS], open_over;
    uint64_t queued; // Open starts that may stand for older ones. Only counted for a check.
    sxt_ns oldest_open, longest_unseen;

    // Of the pairs between hosts. All but the first are only counted for a check.
    uint64_t untied, unbounded;
    uint64_t barely_over, nearly_over; // They are within their error of --over.
    sxt_ns error, total_error, max_with_error;
};

// A group's durations that are not, or not yet, among its figures.
struct sxt_aside {
    struct sxt_histogram ages, doubtful;
};

// The columns of the summary.
enum sxt_figure {
    SXT_FIGURE_PAIRS,
    SXT_FIGURE_UNMATCHED_FROM,
    SXT_FIGURE_UNMATCHED_TO,
    SXT_FIGURE_MIN,
    SXT_FIGURE_MEAN,
    SXT_FIGURE_P50, // And the other quantiles.
    SXT_FIGURE_MAX = SXT_FIGURE_P50 + 4,
    SXT_FIGURE_TOTAL,
    SXT_FIGURE_DOUBTFUL,
    SXT_FIGURE_NEGATIVE,
    SXT_FIGURE_OVER,
    SXT_FIGURE_LOST_EVENTS,
    SXT_FIGURE_OPEN,
    SXT_FIGURE_OLDEST_OPEN,
    SXT_FIGURES,
};

// For the figures from `min` to `total`.
struct sxt_value sxt_figure_of(struct sxt_histogram *histogram, enum sxt_figure figure);
unsigned sxt_figure_per_mille(enum sxt_figure quantile);

void sxt_pair_counts_add(struct sxt_pair_counts *sum, struct sxt_pair_counts part);

// An end's tag is its group, and this bit. So it is zero when there is neither --by nor --filter.
#define SXT_FILTERED_OUT (UINT32_C(1) << 31)

struct sxt_latency_args {
    const char *from, *to, *key, *to_key, *by, *check;
    const char *top, *over; // Text, since zero is not the same as absent.
    int pairing;            // enum sxt_pairing
};

// Sees each pair and each open start that is counted. `restart` is as in sxt_match_sink.
struct sxt_pair_watcher {
    struct sxt_error *(*pair)(void *context, const struct sxt_pair *pair, uint32_t group);
    struct sxt_error *(*open)(void *context, const struct sxt_key *key, const struct sxt_end *start,
                              sxt_ns age);
    void (*restart)(void *context);
    void *context;
};

struct sxt_latency {
    struct sxt_query *query;
    const struct sxt_latency_args *args;
    const char *command;
    struct sxt_candidates candidates;
    struct sxt_matcher matcher;
    struct sxt_expr_list by;
    sxt_ns over;          // Only longer pairs are listed. SXT_NS_MIN without --over.
    uint64_t top, listed; // --top, and how many pairs to list, which --over alone raises.
    struct sxt_checks checks;
    struct sxt_pair_watcher watcher; // Optional.
    bool quiet;                      // The summary is checked, but not shown.

    struct sxt_gaps lost_time;

    // The columns that name a pair: its key, then those parts of its group that the key lacks.
    struct sxt_column labels[2 * SXT_MAX_KEYS];
    size_t label_count;
    size_t labelled_by[SXT_MAX_KEYS]; // Indexes into `by`.

    struct sxt_distributions groups;
    struct sxt_working_set counts, asides; // By group, in the groups' pager.
    struct sxt_watch watch;
    uint64_t *recent_keys; // Hashes, if it matters whether a key is used twice.
    bool key_is_reused, has_more_to_note;
    struct sxt_top worst, unmatched;
    const struct sxt_table *streaming; // The table whose rows are written as they are found; or NULL.
};

static inline struct sxt_pair_counts *sxt_counts_of(const struct sxt_latency *latency, size_t group)
{
    return SXT_PEEK(&latency->counts, struct sxt_pair_counts, group);
}

static inline struct sxt_aside *sxt_aside_of(const struct sxt_latency *latency, size_t group)
{
    return SXT_PEEK(&latency->asides, struct sxt_aside, group);
}

extern const struct sxt_table sxt_worst_table, sxt_pairs_table, sxt_unmatched_table,
    sxt_latency_summary_table;
// Those of the summary, less the groups' names; what --check knows.
extern const struct sxt_column *const sxt_latency_figures;

// For the entry of an analysis that takes these arguments.
extern const struct sxt_option sxt_latency_options[];
SXT_MUST_USE struct sxt_error *sxt_latency_prepare(const void *args, struct sxt_open_options *open);
SXT_MUST_USE struct sxt_error *sxt_latency_messages(const struct sxt_set *set, const void *args,
                                                    struct sxt_candidates *ret);
SXT_MUST_USE struct sxt_error *sxt_latency_missing(const struct sxt_set *set, struct sxt_lack *lack);

// Completes the question in a zeroed `latency`, with guesses for now. `args` are borrowed. Other questions
// are suggested with `command`.
SXT_MUST_USE struct sxt_error *sxt_latency_init(struct sxt_latency *latency, struct sxt_query *query,
                                                const struct sxt_latency_args *args, const char *command);
void sxt_latency_deinit(struct sxt_latency *latency);
SXT_DEFINE_AUTO_VALUE(sxt_latency)

// Takes `err`, which may be NULL, and returns it. A failure may be due to a guess, so it says what that was.
SXT_MUST_USE struct sxt_error *sxt_latency_blame_choice(const struct sxt_latency *latency,
                                                        struct sxt_error *err);
// Verifies the guesses, by what a pass with them has `seen` if that is not NULL, and says what it chose.
// Collective.
SXT_MUST_USE struct sxt_error *
sxt_latency_settle_question(struct sxt_latency *latency, const struct sxt_pairing_tally *seen, bool *changed);
// Pairs the events, filling in the groups and the lists. The question may change. The table `pairs` is
// written on the way. In a team, the leader gets the result.
SXT_MUST_USE struct sxt_error *sxt_latency_gather(struct sxt_latency *latency);
struct sxt_pair_counts sxt_latency_add_up(const struct sxt_latency *latency);
// Warns if there are no pairs, or suspect ones.
void sxt_latency_warn(const struct sxt_latency *latency);
// Says what never ended, if anything: as a paragraph, or else as a warning. `nouns` is what they are called.
SXT_MUST_USE struct sxt_error *sxt_latency_tell_open(const struct sxt_latency *latency, const char *nouns);
// Writes a cell for each label, and returns the place for the next. Text is borrowed.
struct sxt_value *sxt_latency_labels(const struct sxt_latency *latency, const struct sxt_key *key,
                                     uint32_t group, struct sxt_value *cells);
// These two write a row of the table that is streaming, or else add it to their list, which must admit it.
SXT_MUST_USE struct sxt_error *sxt_latency_list_pair(struct sxt_latency *latency, const struct sxt_pair *pair,
                                                     uint32_t group, struct sxt_rank rank);
SXT_MUST_USE struct sxt_error *sxt_latency_list_unmatched(struct sxt_latency *latency,
                                                          const struct sxt_key *key,
                                                          const struct sxt_end *end, struct sxt_wait wait,
                                                          struct sxt_rank rank);
// Writes `unmatched` with every row, in the order found, by pairing once more.
SXT_MUST_USE struct sxt_error *sxt_latency_stream_unmatched(struct sxt_latency *latency);
// Completes the rows of `worst` or `unmatched`, which are not fit to be shown before, and sorts them.
// Collective.
SXT_MUST_USE struct sxt_error *sxt_latency_find_threads(const struct sxt_latency *latency,
                                                        const struct sxt_table *table, struct sxt_top *rows);
void sxt_latency_forget(struct sxt_latency *latency);

// Writes `summary`, and sets the query's `check_failed`.
SXT_MUST_USE struct sxt_error *sxt_latency_summarize(struct sxt_latency *latency);

struct sxt_judge {
    struct sxt_latency *latency;
    bool any_pairs;
    int64_t lost, lost_anywhere; // How many of the question's events may be: in the query's span, and in all.
    sxt_ns longest;              // That a pair with a lost start can be.
    uint64_t failures;
};

// Judge each row of the summary, and then finish.
SXT_MUST_USE struct sxt_error *sxt_judge_init(struct sxt_judge *judge, struct sxt_latency *latency);
SXT_MUST_USE struct sxt_error *sxt_judge_row(struct sxt_judge *judge, uint32_t group,
                                             const struct sxt_value *cells);
SXT_MUST_USE struct sxt_error *sxt_judge_finish(struct sxt_judge *judge);

SXT_MUST_USE struct sxt_error *sxt_latency_find_group(struct sxt_latency *latency,
                                                      const struct sxt_value *name, uint32_t *ret);

// Finding a thread can be dear, so an end stands in its cell until the row is sure to be shown.
static inline struct sxt_end sxt_end_in_cell(const struct sxt_value *cell)
{
    struct sxt_str bytes = cell->s;
    return SXT_GET(&bytes, struct sxt_end);
}

// The end must be of a host of this peer's.
SXT_MUST_USE struct sxt_error *sxt_latency_thread_of(const struct sxt_latency *latency,
                                                     const struct sxt_end *end, struct sxt_value *ret);

// For a team. The first two are as in sxt_match_sink, and the others are collective.
SXT_MUST_USE struct sxt_error *sxt_latency_depart(void *context, const struct sxt_end *end,
                                                  struct sxt_text *extra);
SXT_MUST_USE struct sxt_error *sxt_latency_arrive(void *context, struct sxt_end *end, struct sxt_str extra);
SXT_MUST_USE struct sxt_error *sxt_latency_merge(struct sxt_latency *latency);
// Replaces the end in each of the leader's cells with its thread.
SXT_MUST_USE struct sxt_error *sxt_latency_ask_owners(const struct sxt_latency *latency,
                                                      struct sxt_value *const *cells, size_t count);
