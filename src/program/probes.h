// probes.h: what `calls` and `memory` share in reading a program's own events: finding them by name, their
// fields, whose they are, and where some were lost. One thread at a time.
#pragma once

#include "index/threads/lookup.h"
#include "kernel/layout.h"
#include "match/gaps.h"
#include "query/query.h"
#include "table/human.h"

enum { SXT_PROBE_FIELDS = 5 };

// An event of interest. It counts only if it has the first `required` fields; if not, the next of its name is
// tried. A list ends with no name.
struct sxt_probe_spec {
    const char *name;
    int kind;
    unsigned required;
    const char *fields[SXT_PROBE_FIELDS]; // NULL leaves a place empty.
};

struct sxt_probe {
    const struct sxt_probe_spec *spec; // NULL for a class of no interest.
    const struct sxt_accessor *fields[SXT_PROBE_FIELDS], *vpid, *pid_ns, *ip;
};

struct sxt_probes {
    const struct sxt_set *set;
    struct sxt_probe *by_class;
    bool *classes;
    size_t count;
    struct sxt_expr *facts[SXT_COMM + 1]; // NULL for those that no event can have.
    struct sxt_expr_env env;
    struct sxt_gaps gaps;
    struct sxt_arena arena;
};

SXT_MUST_USE struct sxt_error *sxt_probes_declared(const struct sxt_set *set,
                                                   const struct sxt_probe_spec *specs, bool *ret);

SXT_MUST_USE struct sxt_error *sxt_probes_init(struct sxt_probes *probes, const struct sxt_set *set,
                                               const struct sxt_probe_spec *specs);
// Makes sxt_probes_fact work.
SXT_MUST_USE struct sxt_error *sxt_probes_follow_threads(struct sxt_probes *probes);
void sxt_probes_deinit(struct sxt_probes *probes);
SXT_DEFINE_AUTO_VALUE(sxt_probes)

typedef struct sxt_error *sxt_probe_handler(void *context, const struct sxt_probe *probe,
                                            const struct sxt_event *event);

// Hands over the events in time order, from the start of the trace to `end`.
SXT_MUST_USE struct sxt_error *sxt_probes_read(struct sxt_probes *probes, sxt_ns end,
                                               sxt_probe_handler *handle, void *context);

// Reading can find damage that `gaps` did not know of. This takes it in, and says whether to start again.
SXT_MUST_USE struct sxt_error *sxt_gaps_refresh(struct sxt_gaps *gaps, const struct sxt_set *set,
                                                const bool *classes, bool *changed);

// $tid, $pid or $comm. Text is good until the next event.
static inline struct sxt_value sxt_probes_fact(struct sxt_probes *probes, const struct sxt_event *event,
                                               enum sxt_thread_fact fact)
{
    return probes->facts[fact] ? sxt_expr_eval(probes->facts[fact], event, &probes->env) : sxt_null();
}

static inline int64_t sxt_probes_id(struct sxt_probes *probes, const struct sxt_event *event,
                                    enum sxt_thread_fact fact)
{
    struct sxt_value value = sxt_probes_fact(probes, event, fact);
    return value.kind == SXT_INT || value.kind == SXT_UINT ? value.i : SXT_UNKNOWN_ID;
}

static inline struct sxt_value sxt_id_or_null(int64_t id)
{
    return id == SXT_UNKNOWN_ID ? sxt_null() : sxt_int(id);
}

// `field` may be NULL.
static inline uint64_t sxt_probe_integer(const struct sxt_accessor *field, const struct sxt_event *event,
                                         uint64_t otherwise)
{
    uint64_t value;
    return field && sxt_accessor_integer(field, event, &value) ? value : otherwise;
}

// A number for the process as the event itself gives it, whatever other traces are open. It is not for show.
static inline int64_t sxt_probe_vpid(const struct sxt_probe *probe, const struct sxt_event *event)
{
    uint64_t vpid = sxt_probe_integer(probe->vpid, event, (uint64_t)SXT_UNKNOWN_ID);
    return (int64_t)(probe->vpid ? vpid ^ sxt_probe_integer(probe->pid_ns, event, 0) << 31 : vpid);
}

static inline uint32_t sxt_event_trace(const struct sxt_event *event)
{
    return event->packet->stream->trace->index;
}

// The host's first gap that ends at `time` or later; an empty span when there is none.
static inline struct sxt_span sxt_next_gap(const struct sxt_gaps *gaps, uint32_t host, sxt_ns time)
{
    const struct sxt_span *gap = sxt_gap_after(gaps, host, time);
    return gap ? *gap : SXT_EMPTY_SPAN;
}

// The error for passing one of the limits of docs/limits.md.
static inline SXT_COLD struct sxt_error *sxt_too_many(const char *what, uint64_t limit, const char *advice)
{
    SXT_AUTO(sxt_text) struct sxt_text number = {0};
    sxt_text_count(&number, limit);
    return sxt_error_hint(sxt_fail(SXT_E_LIMIT, "there are more than %s %s", sxt_text_string(&number), what),
                          "%s", advice);
}
