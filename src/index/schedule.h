// schedule.h: the CPUs and threads of a history, read through the attributes of history/schema.h alone.
#pragma once

#include "history/schema.h"
#include "index/histories.h"

// How long [start, end) lies within `span`.
static inline sxt_ns sxt_time_within(struct sxt_span span, sxt_ns start, sxt_ns end)
{
    start = SXT_MAX(start, span.begin);
    end = SXT_MIN(end, span.end);
    return start < end ? sxt_ns_sub(end, start) : 0;
}

// The value of the child of `parent` that has this name; null if it is missing, unset or unknown.
SXT_MUST_USE struct sxt_error *sxt_child_value(const struct sxt_host_history *history, sxt_attr parent,
                                               const char *name, sxt_ns time, struct sxt_value *ret);

// A CPU or a thread.
struct sxt_numbered {
    struct sxt_value number;
    sxt_attr attr;
};

// Free `items` when done.
struct sxt_numbered_list {
    struct sxt_numbered *items;
    size_t count, capacity;
};

// By number.
SXT_MUST_USE struct sxt_error *sxt_list_cpus(const struct sxt_history *history,
                                             struct sxt_numbered_list *out);

// Follows the child of `parent` that has this name, which need not exist.
SXT_MUST_USE struct sxt_error *sxt_track_child(const struct sxt_history *history, sxt_attr parent,
                                               const char *name, struct sxt_track **ret);

sxt_attr sxt_numbered_child(const struct sxt_history *history, sxt_attr parent, int64_t number);
// The folder `top`/`number`, or SXT_NONE.
sxt_attr sxt_numbered_attr(const struct sxt_history *history, const char *top, int64_t number);

// Its name then; "idle" for a thread 0 that has none.
SXT_MUST_USE struct sxt_error *sxt_thread_name(const struct sxt_host_history *history, struct sxt_value tid,
                                               sxt_ns time, struct sxt_value *ret);

static inline bool sxt_is_word(struct sxt_value value, const char *word)
{
    return value.kind == SXT_STRING && sxt_str_equal(value.s, sxt_str(word));
}
