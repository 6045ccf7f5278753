// sums.h: spans summed by name, and by whatever else the user asks for. One thread at a time.
#pragma once

#include "aggregate/distribution.h"
#include "query/query.h"
#include "spans/spans.h"

// Beside the histogram of those that ended.
struct sxt_span_sum {
    sxt_ns self;
    uint64_t unended;
};

// Set the first members, and zero the rest. It must then stay where it is.
struct sxt_span_sums {
    struct sxt_spans *spans;
    struct sxt_span starts;            // Only the spans that start in it count.
    const char *by_text, *filter_text; // Over a span's columns and fields; or NULL.
    sxt_span_fn *take;                 // Optional. Is given each that counts.
    void *context;

    struct sxt_expr_list by, filter;
    struct sxt_distributions groups; // Named by the span's name, and then by the parts of `by`.
    struct sxt_paged sums;           // By group.

    SXT_ARRAY(struct sxt_summed_kind) kinds;
    struct sxt_interner columns;
    SXT_ARRAY(const char *) names;
    struct sxt_value *cells;
    const struct sxt_set *set;
};

SXT_MUST_USE struct sxt_error *sxt_sum_spans(struct sxt_span_sums *sums, const struct sxt_set *set);
void sxt_span_sums_deinit(struct sxt_span_sums *sums);
SXT_DEFINE_AUTO_VALUE(sxt_span_sums)

// Without --by and --filter, the group of a kind; or SXT_NONE if it had no spans.
uint32_t sxt_span_group_of(const struct sxt_span_sums *sums, uint32_t kind);

static inline struct sxt_span_sum *sxt_span_sum_of(const struct sxt_span_sums *sums, size_t group)
{
    return SXT_PAGED_AT(&sums->sums, struct sxt_span_sum, group);
}
