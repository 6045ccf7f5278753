// service.h: the requests of a trace set. A request is anything with a start and an end that somebody waited
// for, and a service is a set of like requests.
//
//     options ─► a source (source.h) ─► the service, which counts them by group ─► the caller's sink
//
// One thread at a time. Once open, a service must stay where it is.
#pragma once

#include "aggregate/distribution.h"
#include "aggregate/top.h"
#include "findings/requests.h"
#include "match/match.h"
#include "query/query.h"
#include "spans/spans.h"
#include "traffic/traffic.h"

// Borrowed for the call that it is given to.
struct sxt_request {
    const struct sxt_key *key; // NULL if it has a description.
    // Each has a time, a host and a thread. Unless the request ended, `to` is NULL, and `from` may be an end.
    const struct sxt_end *from, *to;
    sxt_ns duration; // Of an open one, its age. Of one that may have ended unseen, the most that it can be.
    uint32_t group;  // Its value of --by, numbered.
    enum sxt_request_status status;
    bool doubtful; // Events were lost meanwhile, so the start and the end may not belong together.
    bool left_out; // By --filter, --begin or --end. Only sxt_service_reread gives those.
    const struct sxt_request_description *description; // NULL for a pair of events.
};

struct sxt_request_sink {
    // Optional. Comes before each reading of the trace. All that an earlier one gave is void.
    struct sxt_error *(*begin)(void *context);
    struct sxt_error *(*ended)(void *context, const struct sxt_request *request);
    struct sxt_error *(*unended)(void *context, const struct sxt_request *request);
    void *context;
    // It cannot take anything back, so there is only one reading. In a team the leader then gets all
    // requests, in order and with their threads found; otherwise each peer gets some.
    bool once;
    const struct sxt_top
        *slowest;         // Optional. `ended` may miss what this does not admit, by duration and start.
    uint32_t most_groups; // Or 0 for any number.
};

// The text is borrowed.
struct sxt_service_options {
    struct sxt_question pairs;
    const char *by;      // Or NULL.
    sxt_ns over;         // Or SXT_NS_MIN.
    bool for_check;      // Also count what only a check needs.
    const char *command; // With which other services are suggested.

    const char *service, *thread, *process; // As the options of those names have them; or NULL.
    bool only_pairs;
    struct sxt_span_sources spans;
    // A source is to give all its services, and group by them. Otherwise it gives the one to explain.
    bool all_services;
    const bool *named_spans;        // Or NULL. For a caller that opens many: what sxt_spans_are_likely marks.
    struct sxt_replay_guest *guest; // Or NULL. For its traffic.
    bool with_paths;                // With that: paths will be followed all the same.
    bool has_others;                // With that: an earlier source has given some, other than tasks.
};

enum { SXT_DESCRIPTION_LABELS = 3, SXT_MAX_SIBLINGS = 15 };

// A group's durations that are not, or not yet, in its histogram.
struct sxt_other_durations {
    struct sxt_histogram ages, doubtful;
};

struct sxt_service {
    const struct sxt_query *query;
    struct sxt_service_options options;
    const struct sxt_request_source *source;
    const struct sxt_request_sink *sink; // While it is read.

    // The source sets these, and may change them until the last reading begins.
    void *state;
    struct sxt_request_names names;
    const bool *from_classes, *to_classes; // The events that start and end a request, by index; or NULL.
    const struct sxt_expr_list *key;
    const char *thread_label; // The part of the key that is the request's thread; NULL if its end names that.
    bool may_be_handed_on;    // The thread that starts a request is not meant to end it.
    bool pairs_are_messages;  // From a send to the start of its handling.
    bool each_should_end;     // Unlike wake-ups, or the last of a period.
    bool distrust_doubtful;   // Doubtful requests are to stay out of the histograms.

    // A source that reads only one of `all_services` at a time names the others here, up to a NULL.
    const char *siblings[SXT_MAX_SIBLINGS];
    SXT_ARRAY(struct sxt_period) periods; // The source adds them as it is read.

    // The labels are the key, or parts of the description, and then those parts of the group that they lack.
    bool is_described;
    struct sxt_expr_list by, filter; // The second is only for descriptions.
    struct sxt_column labels[2 * SXT_MAX_KEYS];
    size_t labelled_by[SXT_MAX_KEYS]; // Indexes into `by`.

    struct sxt_traffic *traffic; // NULL until it is asked for.
    struct sxt_spans *spans;     // Likewise,
    bool *named_spans;           // and the classes that sxt_spans_are_likely marks,
    bool has_named_spans;        // with whether there are any.
    struct sxt_distributions groups;
    struct sxt_working_set counts, others; // By group, in the groups' pager.
};

// Fills a zeroed service from the first source that has requests for these options. Deinitialise it even if
// this fails.
SXT_MUST_USE struct sxt_error *sxt_service_open(struct sxt_service *service, const struct sxt_query *query,
                                                struct sxt_service_options options);
// The same from the sources after `*next`, which starts at 0. The service may be one that was open.
SXT_MUST_USE struct sxt_error *sxt_service_open_next(struct sxt_service *service,
                                                     const struct sxt_query *query,
                                                     struct sxt_service_options options, size_t *next);
// Whether any source may have requests, as far as the metadata tells.
SXT_MUST_USE struct sxt_error *sxt_requests_are_likely(const struct sxt_set *set, bool *ret);
void sxt_service_deinit(struct sxt_service *service);

// Sees to it that the service has its `traffic`. That has graphs, unless all services are wanted.
SXT_MUST_USE struct sxt_error *sxt_service_open_traffic(struct sxt_service *service);

// The same for its `spans`, and for `named_spans`.
SXT_MUST_USE struct sxt_error *sxt_service_open_spans(struct sxt_service *service);
SXT_MUST_USE struct sxt_error *sxt_service_find_named_spans(struct sxt_service *service);
// After that: whether events of this name are among them.
bool sxt_service_leaves_to_spans(const struct sxt_service *service, const char *event);

// Counts the requests, and gives them to the sink. Collective: the leader gets the counts.
SXT_MUST_USE struct sxt_error *sxt_service_read(struct sxt_service *service,
                                                const struct sxt_request_sink *sink);
// After a reading in which some did not end: gives all again, once, and counts nothing. Those that ended have
// no group. Collective.
SXT_MUST_USE struct sxt_error *sxt_service_reread(struct sxt_service *service,
                                                  const struct sxt_request_sink *sink);
// Warns if there were no requests, or suspect ones.
void sxt_service_warn(const struct sxt_service *service);

// Writes a cell for each label, and returns the place for the next. Text is borrowed.
struct sxt_value *sxt_request_labels(const struct sxt_service *service, const struct sxt_request *request,
                                     struct sxt_value *cells);

static inline struct sxt_request_counts *sxt_counts_of(const struct sxt_service *service, size_t group)
{
    return SXT_PEEK(&service->counts, struct sxt_request_counts, group);
}

static inline struct sxt_other_durations *sxt_others_of(const struct sxt_service *service, size_t group)
{
    return SXT_PEEK(&service->others, struct sxt_other_durations, group);
}

// Over all groups.
struct sxt_request_counts sxt_service_sum(const struct sxt_service *service);
