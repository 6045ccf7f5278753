// latency.h: what the three parts of `latency` share. latency.c takes the question, latency_pairs.c gathers
// pairs and lists them, and latency_summary.c sums them up and checks the sums.
#pragma once

#include "analysis/analysis.h"
#include "analysis/check.h"
#include "analysis/distribution.h"
#include "analysis/top.h"
#include "match/match.h"

// The most rows of a table that is sorted, unless --top asks for more.
enum { SXT_MAX_LISTED = 50000 };

// What a group's histogram does not say.
struct sxt_pair_counts {
    uint64_t unmatched_from, unmatched_to, doubtful, negative, over, contested;
};

struct sxt_latency {
    struct sxt_query *query;
    struct sxt_matcher matcher;
    struct sxt_expr_list by;
    sxt_ns over; // Only longer pairs are listed. SXT_NS_MIN without --over.

    // The columns that name a pair: its key, then those parts of its group that the key lacks.
    const char *labels[2 * SXT_MAX_KEYS];
    size_t label_count;
    size_t labelled_by[SXT_MAX_KEYS]; // Indexes into `by`.

    struct sxt_distributions groups;
    SXT_ARRAY(struct sxt_pair_counts) counts; // By group.
    struct sxt_top worst, unmatched;
    bool streaming_pairs;
};

extern const struct sxt_table sxt_worst_table, sxt_pairs_table, sxt_unmatched_table,
    sxt_latency_summary_table;
// Those of the summary, less the groups' names; what --check knows.
extern const struct sxt_column *const sxt_latency_figures;

// Pairs the events, filling in the groups and the lists. The table `pairs` is written on the way.
SXT_MUST_USE struct sxt_error *sxt_latency_gather(struct sxt_latency *latency);
// Writes `unmatched` with every row, in the order found, by pairing once more.
SXT_MUST_USE struct sxt_error *sxt_latency_stream_unmatched(struct sxt_latency *latency);
// Completes a row of `worst` or `unmatched`, which is not fit to be shown before.
SXT_MUST_USE struct sxt_error *sxt_latency_find_threads(const struct sxt_latency *latency,
                                                        const struct sxt_table *table,
                                                        struct sxt_value *cells);
void sxt_latency_forget(struct sxt_latency *latency);

// Writes `summary`, and sets the query's `check_failed`.
SXT_MUST_USE struct sxt_error *sxt_latency_summarize(struct sxt_latency *latency,
                                                     const struct sxt_checks *checks);
