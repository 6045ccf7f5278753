// damage.h: a log of the input that could not be used. Readers note a place and carry on.
// A place that is read twice is logged once, and the log's order does not depend on threads.
#pragma once

#include "base/monitor.h"
#include "base/text.h"
#include "ctf/stream.h"

struct sxt_damage {
    struct sxt_error *error;             // The file, the offset, the cause and how much was skipped.
    const struct sxt_trace_class *trace; // NULL when the trace's own metadata is at fault.
    const struct sxt_stream *stream;     // NULL when it was found before streams were formed.
    struct sxt_span span;                // Where events are missing, on the stream's own clock.
    uint64_t skipped_bytes;
};

struct sxt_damage_log;

SXT_MUST_USE struct sxt_error *sxt_damage_log_create(struct sxt_damage_log **ret);
void sxt_damage_log_destroy(struct sxt_damage_log *log);

// Takes `damage.error`. If that is no fault of the input, as lack of memory is not, it is given back.
// Thread-safe.
SXT_MUST_USE struct sxt_error *sxt_damage_note(struct sxt_damage_log *log, struct sxt_damage damage);

// The same for a place from another log, whose path is already as it should be shown.
SXT_MUST_USE struct sxt_error *sxt_damage_adopt(struct sxt_damage_log *log, struct sxt_damage damage);

// How many places there are so far. Thread-safe.
size_t sxt_damage_count(struct sxt_damage_log *log);

// Calls `visit` on each place that was found while reading `stream`, in no order. Thread-safe.
SXT_MUST_USE struct sxt_error *
sxt_damage_visit(struct sxt_damage_log *log, const struct sxt_stream *stream,
                 struct sxt_error *(*visit)(void *context, const struct sxt_damage *damage), void *context);

// Whether damage was met among the trace's events, which only reading them again would show. Thread-safe.
bool sxt_damage_met_in_events(struct sxt_damage_log *log, const struct sxt_trace_class *trace);

// From now on, a file below `folder` is shown as lying below `shown`. Both are borrowed. Not thread-safe.
SXT_MUST_USE struct sxt_error *sxt_damage_alias(struct sxt_damage_log *log, const char *folder,
                                                const char *shown);
// Applies that to an error which does not go into the log, and returns it.
struct sxt_error *sxt_damage_rename(const struct sxt_damage_log *log, struct sxt_error *err);
// Applies it to a path, or to a message that starts with one, and appends the result.
void sxt_damage_show_path(const struct sxt_damage_log *log, const char *path, struct sxt_text *out);

// What is strange, but costs no data.
enum sxt_oddity { SXT_ODD_TIME, SXT_ODD_IDENTITY, SXT_ODD_FILE, SXT_ODD_CLOCK_STEP, SXT_ODD_UNFINISHED };

// Takes `what`. Of each kind in a trace, only the first by file and offset is kept. Thread-safe.
SXT_MUST_USE struct sxt_error *sxt_oddity_note(struct sxt_damage_log *log,
                                               const struct sxt_trace_class *trace, enum sxt_oddity kind,
                                               struct sxt_error *what);

// Tells the monitor of each oddity, by file and offset, and forgets them. Thread-safe.
void sxt_oddity_report(struct sxt_damage_log *log, struct sxt_monitor *monitor);

// The caller frees `items`. Their errors stay the log's.
struct sxt_damage_list {
    struct sxt_damage *items;
    size_t count;
};

// A copy of the places so far, by file and offset. Thread-safe.
SXT_MUST_USE struct sxt_error *sxt_damage_list(struct sxt_damage_log *log, struct sxt_damage_list *ret);
