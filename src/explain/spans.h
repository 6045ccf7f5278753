// spans.h: what the causes that go by the index of spans share.
#pragma once

#include "explain/explainer.h"

// Opens the service's spans. Where they pass a limit it says so, and leaves them NULL.
SXT_MUST_USE struct sxt_error *sxt_explainer_open_spans(struct sxt_explainer *explainer);
// The thread of the spans in which a request ended; or SXT_NONE.
SXT_MUST_USE struct sxt_error *sxt_span_thread_of(struct sxt_explainer *explainer,
                                                  const struct sxt_finding *finding, uint32_t *ret);

static inline bool sxt_is_message(const struct sxt_explainer *explainer, const struct sxt_finding *finding)
{
    return explainer->service->pairs_are_messages || finding->description.kind == SXT_KIND_MESSAGE;
}

// Whether sxt_follow_paths looks into it.
static inline bool sxt_is_followed(const struct sxt_explanation *result, size_t finding)
{
    return finding < result->listed || finding >= result->slowest_count ||
           result->findings.items[finding].slow;
}

struct sxt_own_time {
    const struct sxt_span_kind *kind;
    sxt_ns time;
};

// Free `items` when done.
struct sxt_own_times {
    struct sxt_own_time *items; // The most first.
    size_t count, capacity;
};

// Which spans a thread's `time` goes to. The time of any other goes to the one around it.
typedef bool sxt_span_test(const void *context, const struct sxt_span_kind *kind,
                           const struct sxt_indexed_span *span);
sxt_span_test sxt_is_call;

// Divides a thread's time among the innermost of the spans that pass.
SXT_MUST_USE struct sxt_error *sxt_divide_among_spans(struct sxt_spans *spans, uint32_t thread,
                                                      struct sxt_span time, sxt_span_test *test,
                                                      const void *context, struct sxt_own_times *ret);
// The function that has most of it, if that is a quarter or more; or NULL.
SXT_MUST_USE struct sxt_error *sxt_main_function(struct sxt_spans *spans, uint32_t thread,
                                                 struct sxt_span time, const char **ret);

// Adds a share of SXT_FROM_SPANS, whose waiter is the thread. It is told apart by its `detail`.
SXT_MUST_USE struct sxt_error *sxt_add_span_share(struct sxt_explainer *explainer,
                                                  struct sxt_finding *finding,
                                                  const struct sxt_cause_type *type, uint32_t thread,
                                                  struct sxt_phrase detail, struct sxt_share share);
// Gives a share of a path its functions from call events, where samples gave none.
SXT_MUST_USE struct sxt_error *sxt_find_called_functions(struct sxt_explainer *explainer,
                                                         struct sxt_share *share);
