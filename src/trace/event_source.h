// event_source.h: chosen events of one trace, one at a time, on its host's own clock.
#pragma once

#include "ctf/accessor.h"
#include "trace/cursor.h"

// Without the "subsystem:" that perf puts before it.
const char *sxt_bare_event_name(const struct sxt_event_class *cls);

// A zeroed one has no events. One that is only given a cursor has that cursor's, with no numbers.
struct sxt_event_source {
    const struct sxt_trace *trace;
    struct sxt_cursor *cursor;
    struct sxt_batch batch;
    size_t next;
    const struct sxt_accessor **numbers; // By the place of a class in its trace.
    struct sxt_arena arena;
};

// Both lists end with NULL. `names` are bare, and NULL for all events. An event's *number* is the first of
// `fields` that its payload or common context has; `fields` may be NULL too.
SXT_MUST_USE struct sxt_error *sxt_event_source_init(struct sxt_event_source *source,
                                                     const struct sxt_set *set, const struct sxt_trace *trace,
                                                     struct sxt_span span, const char *const *names,
                                                     const char *const *fields);
void sxt_event_source_deinit(struct sxt_event_source *source);
SXT_DEFINE_AUTO_VALUE(sxt_event_source)

// *ret is good until the next call, and NULL at the end. `number` may be NULL; it gets 0 if the event has
// none.
SXT_MUST_USE struct sxt_error *sxt_event_source_next(struct sxt_event_source *source,
                                                     const struct sxt_event **ret, uint64_t *number);

bool sxt_trace_declares(const struct sxt_trace *trace, const char *const *names);
