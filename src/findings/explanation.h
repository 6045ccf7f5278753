// explanation.h: why the slow requests were slow, as plain records. `explain` fills them in, and owns them.
//
// A finding is about one request. A cause is what like stretches of time have in common from one request to
// the next, and a share is one request's time on one cause.
#pragma once

#include "base/array.h"
#include "findings/requests.h"
#include "graph/path.h"

enum sxt_term_type {
    SXT_TERM_WORDS,  // No value.
    SXT_TERM_NAME,   // `name`. If that is NULL, the term is left out, as are the next two.
    SXT_TERM_POOL,   // All names that differ from `name` only in their number.
    SXT_TERM_ALIKE,  // All resources like `resource`: any futex, any connection from its address, or itself.
    SXT_TERM_THREAD, // `object`, with its id; NULL is the kernel.
    SXT_TERM_CPU,    // `object`; NULL is some CPU.
    SXT_TERM_HOST,
};

// Fixed words, and then a value.
struct sxt_phrase_term {
    const char *words;
    enum sxt_term_type type;
    union {
        const char *name;
        const struct sxt_resource *resource;
        const struct sxt_object *object;
        uint32_t host;
    };
};

enum { SXT_MAX_TERMS = 3 };

// Terms that it does not use have no words.
struct sxt_phrase {
    struct sxt_phrase_term terms[SXT_MAX_TERMS];
};

#define SXT_PHRASE(...) ((struct sxt_phrase){{__VA_ARGS__}})

// "db-worker-0" without its number: what the members of a pool have in common. `name` may be NULL.
static inline struct sxt_str sxt_name_stem(const char *name)
{
    struct sxt_str whole = sxt_str(name ? name : ""), stem = whole;
    while (stem.length && strchr("0123456789-_/:.# ", stem.data[stem.length - 1]))
        stem.length--;
    return stem.length ? stem : whole;
}

// What a finding rests on.
enum sxt_basis {
    SXT_FROM_PATH,
    SXT_FROM_SPANS, // Its host has no kernel trace. Its shares may overlap.
    // With these no cause can be named, and the finding has a single share, which is unknown.
    SXT_NO_CAUSE_DOUBTFUL,
    SXT_NO_CAUSE_MOSTLY_UNKNOWN,
    SXT_NO_CAUSE_NO_THREAD,
    SXT_NO_CAUSE_TOO_LONG,
    SXT_NO_CAUSE_CLOCKS,
    SXT_NO_CAUSE_UNTIED,
    SXT_NO_CAUSE_HANDED_ON,
};

struct sxt_delay_cause {
    enum sxt_basis basis;
    uint32_t host; // Or SXT_NONE.
    enum sxt_path_state state;
    const char *comm; // Or NULL.
    bool is_pool;     // Its threads have several names, with the stem of `comm`.
    struct sxt_phrase detail;
    const char *culprit; // A name, if causes are told apart by that; or NULL.

    const char *word;   // As in the column `cause`.
    const char *advice; // What to look at next; or NULL.

    uint64_t ranked_first;           // In how many slow requests.
    sxt_ns excess;                   // Over all slow requests.
    sxt_ns typical;                  // In an ordinary request. 0 with --by, as groups have none in common.
    const struct sxt_share *example; // Its greatest; or NULL.
};

// What a stretch of a path meant for the request. What is unknown is NULL.
struct sxt_blame {
    const struct sxt_object *waiter;  // Who was working for the request, or should have been.
    const struct sxt_object *culprit; // Who held it up.
    // Where the waiter was held, as by a lock, whatever went on behind that: what follows its name, and the
    // thread whose doings the rest of the path tells.
    struct sxt_phrase hold;
    const struct sxt_object *holder;
    struct sxt_phrase behind; // For a queue: what was served meanwhile.
};

struct sxt_share {
    uint32_t cause;
    uint32_t far_cause;   // Of most of what went on at the far end of the path. Without a hold it is `cause`.
    sxt_ns time, typical; // `typical` is SXT_NO_TIME when there is nothing to compare with.
    struct sxt_segment longest;  // Of that cause. It has a waiter only if that one waits for most of `time`.
    struct sxt_span span;        // From the first of that cause's segments to the last.
    struct sxt_span sampled;     // Around the longest, and with no work for other requests in it.
    bool is_client;              // That segment's thread is the holder's client.
    struct sxt_phrase predicate; // What that thread did; or what a span was.
    struct sxt_value tid;        // Where the segment has no thread, but its number is known; else null.
    const char *comm;            // That one's name; or NULL.
    struct sxt_blame blame;
    struct {
        uint32_t host;
        struct sxt_value tid; // Null if there is none.
        const char *comm;
    } culprit; // In place of the blame's, for a share that is SXT_FROM_SPANS.
    // From samples or calls; or NULL. Where the far end ran, and what called that; and where the waiter
    // waited.
    const char *running_in, *caller, *waiting_in;
};

// For `cpu`, and for a queue behind a thread that runs, where the time went; otherwise where the waiter
// waited.
static inline const char *sxt_share_function(const struct sxt_share *share)
{
    return share->blame.waiter == share->longest.thread && share->running_in ? share->running_in
                                                                             : share->waiting_in;
}

static inline bool sxt_has_culprit(const struct sxt_share *share)
{
    return share->culprit.tid.kind != SXT_NULL;
}

// For a share that is SXT_FROM_SPANS: whether it has a `span`.
static inline bool sxt_share_is_placed(const struct sxt_share *share)
{
    return share->span.begin || share->span.end;
}

static inline sxt_ns sxt_share_excess(const struct sxt_share *share)
{
    return share->typical == SXT_NO_TIME ? share->time : share->time - share->typical;
}

// The event with which a request started or ended.
struct sxt_request_event {
    sxt_ns time;
    int64_t tid; // As the event's context has it, or SXT_NO_TID.
    uint32_t host, class_index;
    int32_t cpu;
    uint32_t tag; // The source's own, for a request that it describes; else 0.
};

struct sxt_finding {
    struct sxt_request_event from,
        to; // One that is open has its start again for an end, at the end of the trace.
    sxt_ns latency;
    uint32_t group; // Of the requests that it is compared with.
    bool doubtful, open;
    struct sxt_request_description description; // Zeroed for a pair of events.

    const struct sxt_value *labels;
    sxt_ns recorded_start; // As the trace has it, where a clock stepped back.
    sxt_ns median;         // Of its group.
    bool slow, has_peers;  // Without peers, there is nothing to compare it with.

    enum sxt_basis basis;
    const struct sxt_object *thread;    // Whose path it is; or NULL.
    SXT_ARRAY(struct sxt_share) shares; // The greatest excess first.

    // Slow requests that one thing held up at one time are an incident. Those are numbered from 1, in the
    // order of their slowest requests.
    uint32_t incident;                // Or 0.
    uint32_t others;                  // In its incident, if it is the slowest,
    const struct sxt_finding *second; // and the slowest of those.
    bool follows;                     // It is not.
};

struct sxt_explanation {
    const struct sxt_world *world; // NULL when no host has a kernel trace.
    sxt_ns over;                   // What is slow, as the user put it; or SXT_NS_MIN.
    uint64_t ended, slow_count;    // Both of those that have a latency.
    uint32_t incidents;
    bool more_are_slow; // Than were kept.

    // The first `open_count` never ended, and those up to `slowest_count` did; both go by latency, but
    // where labels are compared apart the slow ones come first. The first `listed` are to be shown. The rest
    // are ordinary requests, by group.
    SXT_ARRAY(struct sxt_finding) findings;
    size_t open_count, slowest_count, listed;
    SXT_ARRAY(struct sxt_delay_cause) causes;
};
