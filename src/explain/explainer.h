// explainer.h: the steps of explain.h, in their order, and what they share.
#pragma once

#include "findings/explanation.h"
#include "index/graphs.h"
#include "request/service.h"
#include "stacks/stacks.h"

enum { SXT_ORDINARY_SAMPLE = 256 };

// What is ordinary in one group of requests.
struct sxt_baseline {
    struct sxt_top sample;
    // Only for a label. Its slow requests may be quicker than another label's ordinary ones.
    struct sxt_histogram latencies;
    struct sxt_top slowest;
    bool measured, has_several, chosen;
    sxt_ns median, limit; // The second is the most that an ordinary request takes.
    size_t first, count;  // Its ordinary requests, among the findings.
};

// Takes a segment of a path, as a share of its own that is good for the call.
struct sxt_segment_sink {
    struct sxt_error *(*take)(void *context, const struct sxt_share *segment);
    void *context;
};

struct sxt_explainer {
    struct sxt_explanation result;
    struct sxt_service *service;
    struct sxt_world_reader reader;
    const struct sxt_symbol_sources *symbols; // Borrowed; or NULL.
    struct sxt_stacks *stacks;                // NULL until a function is sought.

    bool sought_spans;
    struct sxt_busy_time *backlogs; // By finding; or NULL.

    struct sxt_top slowest, oldest;
    SXT_ARRAY(struct sxt_baseline) baselines; // By group; or for all requests, and then by label.
    struct sxt_interner labels;               // Only without --by.
    uint64_t handed_on;                       // Requests that are known to end in another thread.

    struct sxt_interner cause_keys;                       // Numbered as the causes are.
    SXT_ARRAY(const struct sxt_cause_type *) cause_types; // Likewise.
    const struct sxt_segment_sink *segments;              // Only within sxt_retrace_path.
    struct sxt_text key;
    struct sxt_arena arena; // For names that a cause has to keep.
};

static inline struct sxt_request_event sxt_request_event_of(const struct sxt_end *end)
{
    return (struct sxt_request_event){end->time, end->tid, end->host, end->class_index, end->cpu, 0};
}

void sxt_forget_requests(struct sxt_explainer *self);
// Makes a finding of each request that is to be looked into.
SXT_MUST_USE struct sxt_error *sxt_choose_requests(struct sxt_explainer *explainer, uint64_t listed);
// Gives each finding its basis, and calls one of the next two, unless there is no path.
SXT_MUST_USE struct sxt_error *sxt_follow_paths(struct sxt_explainer *explainer);
// A path that is mostly unknown gives a single share that says so.
SXT_MUST_USE struct sxt_error *sxt_share_path(struct sxt_explainer *explainer, struct sxt_finding *finding,
                                              struct sxt_path *path);
SXT_MUST_USE struct sxt_error *sxt_share_unknown(struct sxt_explainer *explainer, struct sxt_finding *finding,
                                                 enum sxt_basis basis, sxt_ns time);
SXT_MUST_USE struct sxt_error *sxt_share_without_paths(struct sxt_explainer *explainer);
// Gives the shares of the slowest their `typical`, sorts them by the time beyond it, and sums up the causes.
SXT_MUST_USE struct sxt_error *sxt_rank_causes(struct sxt_explainer *explainer);
SXT_MUST_USE struct sxt_error *sxt_find_incidents(struct sxt_explanation *result);
// Adds what is costly to find, such as functions, to the shares that will be shown.
SXT_MUST_USE struct sxt_error *sxt_add_details(struct sxt_explainer *explainer);
