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

struct sxt_request_source {
    // Sets the service's `names`, and its key if it has one. Gives SXT_E_NOT_FOUND if the trace has no
    // such requests, or the options ask for others; the next source is then tried.
    struct sxt_error *(*open)(struct sxt_service *service);
    // Calls sxt_service_begin, and then adds each request that starts in the query's span. It may start
    // over, unless the sink reads only `once`.
    struct sxt_error *(*read)(struct sxt_service *service);

    // The rest are optional, but a source whose requests may not end needs `reread`, which calls the sink
    // directly.
    struct sxt_error *(*reread)(struct sxt_service *service);
    void (*warn)(const struct sxt_service *service);
    struct sxt_error *(*count_losses)(const struct sxt_service *service, struct sxt_request_losses *ret);
    void (*close)(void *state);
    // Whether `read` applies --by, with sxt_service_find_group, and the query's filter. If not, they are
    // refused.
    bool can_group, can_filter;
};

// Chooses the labels. `key` is borrowed, and only its names are used. --by is compiled for `classes`.
SXT_MUST_USE struct sxt_error *sxt_service_set_key(struct sxt_service *service,
                                                   const struct sxt_expr_list *key, const bool *classes);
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
