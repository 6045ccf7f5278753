// source.h: what a source of requests provides, and what it calls. A new source is one file or folder, and
// one line in sources.c.
#pragma once

#include "request/service.h"

// How many of the events that make requests may be missing.
struct sxt_request_losses {
    int64_t in_span, anywhere; // SXT_COUNTLESS for a loss of unknown size.
    sxt_ns longest;            // The most that a request whose start was lost can have taken.
};

#define SXT_COUNTLESS (INT64_C(1) << 48)

static inline int64_t sxt_lost_count(const struct sxt_gaps *gaps)
{
    return gaps->uncounted ? SXT_COUNTLESS : (int64_t)SXT_MIN(gaps->lost_events, (uint64_t)SXT_COUNTLESS);
}

// How often one service calls another.
struct sxt_service_call {
    const char *from, *to;
    uint64_t requests;      // Those that `to` got from it.
    uint64_t from_requests; // Those that `from` served; or 0 if it is only a client.
};

// One thread's work for a request, or for a call that was made for it. What is unknown is as in a
// description.
struct sxt_request_step {
    sxt_ns request_start; // These two are of the outermost request.
    uint16_t client_port;
    unsigned depth;
    const char *service, *label;
    sxt_ns start, end;
    uint32_t host;
    int64_t tid;
    const char *comm;
};

// Rows are borrowed for the call.
typedef struct sxt_error *sxt_call_fn(void *context, const struct sxt_service_call *call);
typedef struct sxt_error *sxt_step_fn(void *context, const struct sxt_request_step *step);

struct sxt_request_source {
    enum sxt_request_kind kind;
    // Gives SXT_E_NOT_FOUND if the trace has no such requests, or none of the service that --service names;
    // the next source is then tried. Otherwise it sets the service's `names`, and its key if it has one.
    struct sxt_error *(*open)(struct sxt_service *service);
    // Calls sxt_service_begin, and then adds each request that the span and the filter admit. It may start
    // over, unless the sink reads only `once`.
    struct sxt_error *(*read)(struct sxt_service *service);

    // The rest are optional, but a source that sets `each_should_end` needs `reread`, which calls the sink
    // directly.
    struct sxt_error *(*reread)(struct sxt_service *service);
    void (*warn)(const struct sxt_service *service);
    struct sxt_error *(*count_losses)(const struct sxt_service *service, struct sxt_request_losses *ret);
    void (*close)(void *state);
    // Whether the set may have such requests. It reads no events.
    struct sxt_error *(*is_likely)(const struct sxt_set *set, bool *ret);
    // These two come after `read`.
    struct sxt_error *(*list_calls)(struct sxt_service *service, sxt_call_fn *take, void *context);
    struct sxt_error *(*list_steps)(struct sxt_service *service, sxt_step_fn *take, void *context);
    // For a chain, by the tags of its two ends: its messages, in order.
    struct sxt_error *(*list_hops)(const struct sxt_service *service, uint32_t from, uint32_t to,
                                   sxt_step_fn *take, void *context);
};

// Chooses the labels. `key` is borrowed, and only its names are used. --by is compiled for `classes`.
SXT_MUST_USE struct sxt_error *sxt_service_set_key(struct sxt_service *service,
                                                   const struct sxt_expr_list *key, const bool *classes);
// Completes the labels, of which the first `count` are set, with the parts of --by.
SXT_MUST_USE struct sxt_error *sxt_service_add_group_labels(struct sxt_service *service, size_t count);
// Forgets what was counted. Without --by there is then one group, which is 0; with it, each request's group
// must come from sxt_service_find_group.
SXT_MUST_USE struct sxt_error *sxt_service_begin(struct sxt_service *service);
SXT_MUST_USE struct sxt_error *sxt_service_add_unended(struct sxt_service *service,
                                                       const struct sxt_request *request);
// Only for the next.
void sxt_service_count_crossing(const struct sxt_service *service, const struct sxt_end *start,
                                const struct sxt_end *end, struct sxt_request_counts *counts);

SXT_ALWAYS_INLINE struct sxt_error *sxt_service_add(struct sxt_service *service, struct sxt_request request)
{
    SXT_TRY(SXT_UNLIKELY(request.doubtful)
                ? sxt_histogram_add(&sxt_others_of(service, request.group)->doubtful, request.duration)
                : sxt_distributions_add(&service->groups, request.group, request.duration));
    struct sxt_request_counts *counts = sxt_counts_of(service, request.group);
    const struct sxt_request_sink *sink = service->sink;
    if (request.from->host != request.to->host)
        sxt_service_count_crossing(service, request.from, request.to, counts);
    counts->negative += request.duration < 0;
    counts->over += request.duration > service->options.over;
    if (sink->slowest &&
        !sxt_top_admits(sink->slowest, (struct sxt_rank){request.duration, request.from->time}))
        return NULL;
    struct sxt_request copy = request; // So that only this case needs it in memory.
    return sink->ended(sink->context, &copy);
}

// The group with these values of `by`, which is made if it is new.
SXT_MUST_USE struct sxt_error *sxt_service_find_group(struct sxt_service *service,
                                                      const struct sxt_value *name, uint32_t *ret);
SXT_MUST_USE struct sxt_error *sxt_service_find_packed_group(struct sxt_service *service, struct sxt_str name,
                                                             uint32_t *ret);
