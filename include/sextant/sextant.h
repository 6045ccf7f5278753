// sextant.h: libsextant, which reads and analyses CTF traces. For C99 and C++.
//
// Errors. A function that can fail returns NULL, or an error that the caller must free. Its out parameters,
// which come last, are then untouched. The library never prints, exits or handles a signal.
//
// Ownership. Every type is opaque. What you open or create, you close or free, before whatever it was made
// from; those functions accept NULL. A const pointer that you are given is borrowed. Arguments are copied
// where they need to be kept, and may only be NULL where that is said.
//
// Threads. Any number may share a sextant_traces. Every other object is for one thread at a time.
//
// Times are nanoseconds since the origin of the traces' clock, usually 1970.
//
// Options are those of the command line, without their dashes: an array of names and values by turns, ended
// by a NULL name. Every name has a value: a flag's is "true". The array itself may be NULL.
//
// Later versions may add functions, enumerators, options, tables and columns. An enumerator that ends in
// _WIDEST is never given: it keeps its type wide enough for them.
#ifndef SEXTANT_SEXTANT_H
#define SEXTANT_SEXTANT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __GNUC__
#define SEXTANT_API __attribute__((visibility("default")))
#define SEXTANT_FALLIBLE SEXTANT_API __attribute__((warn_unused_result))
#else
#define SEXTANT_API
#define SEXTANT_FALLIBLE
#endif

// This header's, for code that must also build against earlier ones.
#define SEXTANT_VERSION_MAJOR 0
#define SEXTANT_VERSION_MINOR 1

// The library's, such as "0.1.0". Static.
SEXTANT_API const char *sextant_version(void);

// ---- Errors

typedef struct sextant_error sextant_error;

enum sextant_code {
    SEXTANT_E_NO_MEMORY = 1,
    SEXTANT_E_IO = 2,
    SEXTANT_E_CORRUPT = 3,     // The input breaks its format.
    SEXTANT_E_UNSUPPORTED = 4, // The input is valid, but uses something that Sextant does not read.
    SEXTANT_E_LIMIT = 5,       // The input passes one of the documented limits.
    SEXTANT_E_USAGE = 6,       // The question or the call is malformed.
    SEXTANT_E_NOT_FOUND = 7,   // No such trace, event, field, thread or attribute.
    SEXTANT_E_CANCELLED = 8,   // Your callback asked to stop.
    SEXTANT_E_CHECK = 9,       // The answer is complete, and its "check" option does not hold.
    SEXTANT_CODE_WIDEST = 0x7fffffff
};

SEXTANT_API enum sextant_code sextant_error_code(const sextant_error *error);
// For people: the place, the causes and what to do, in one or more lines. Borrowed from the error.
SEXTANT_API const char *sextant_error_message(const sextant_error *error);
SEXTANT_API void sextant_error_free(sextant_error *error);

// ---- Values: of fields, states and cells. These functions take NULL for a null value.

typedef struct sextant_value sextant_value;

enum sextant_kind {
    SEXTANT_NULL = 0, // Absent or unknown.
    SEXTANT_INT = 1,
    SEXTANT_UINT = 2, // Only above INT64_MAX, so that equal integers are of one kind.
    SEXTANT_REAL = 3,
    SEXTANT_BOOL = 4,
    SEXTANT_TEXT = 5,
    SEXTANT_KIND_WIDEST = 0x7fffffff
};

SEXTANT_API enum sextant_kind sextant_value_kind(const sextant_value *value);
// An integer or a boolean; 0 for anything else. Cast the result for a SEXTANT_UINT.
SEXTANT_API int64_t sextant_value_int(const sextant_value *value);
// Any number or boolean; NaN for anything else. A double holds a time since 1970 only to 256 ns.
SEXTANT_API double sextant_value_real(const sextant_value *value);
// *length bytes, borrowed like the value: NOT terminated, and not always UTF-8. Empty unless it is text.
SEXTANT_API const char *sextant_value_text(const sextant_value *value, size_t *length);

// ---- Traces: everything that is read together, from one host or many.

typedef struct sextant_traces sextant_traces;

enum sextant_severity {
    SEXTANT_NOTE = 0,    // What was chosen or assumed.
    SEXTANT_WARNING = 1, // Answers need care: the tracer lost events, say.
    SEXTANT_DAMAGE = 2,  // Part of the input could not be read, and was skipped.
    SEXTANT_SEVERITY_WIDEST = 0x7fffffff
};

// Hears what the command line says on standard error. It may be called from several threads at once, and must
// not call the library. `text` is borrowed for the call.
typedef void sextant_listener(void *context, enum sextant_severity severity, const char *text);

// `paths`, ended by NULL, are folders, metadata files, archives or files of RTEMS records. The hosts are put
// on one clock, as `sextant why` would. Options: "no-sync", "sync", "sync-from", "sync-to", "sync-key",
// "sync-to-key", "reference", "offset", "metadata", "unwrap", "reordered" and "jobs". `listener` may be NULL;
// it and `context` are used until the traces are closed.
SEXTANT_FALLIBLE sextant_error *sextant_traces_open(const char *const *paths, const char *const *options,
                                                    sextant_listener *listener, void *context,
                                                    sextant_traces **ret);
// First tells the listener of the events that were lost, and of all the damage that reading has met.
SEXTANT_API void sextant_traces_close(sextant_traces *traces);
// The earliest and the latest time of an event. SEXTANT_E_NOT_FOUND if no event has a time.
SEXTANT_FALLIBLE sextant_error *sextant_traces_span(const sextant_traces *traces, int64_t *first,
                                                    int64_t *last);

// ---- Events, in order of time.

typedef struct sextant_cursor sextant_cursor;
typedef struct sextant_event sextant_event;

// Starts before the first event. `filter` is an expression, or NULL for all events.
SEXTANT_FALLIBLE sextant_error *sextant_cursor_open(const sextant_traces *traces, const char *filter,
                                                    sextant_cursor **ret);
SEXTANT_API void sextant_cursor_close(sextant_cursor *cursor);
// Moves either way, so that the next event is the first at `time` or later. INT64_MIN rewinds.
SEXTANT_FALLIBLE sextant_error *sextant_cursor_seek(sextant_cursor *cursor, int64_t time);
// *ret is NULL at the end. It is borrowed until the cursor's next call.
SEXTANT_FALLIBLE sextant_error *sextant_cursor_next(sextant_cursor *cursor, const sextant_event **ret);

// INT64_MIN if its stream has no clock.
SEXTANT_API int64_t sextant_event_time(const sextant_event *event);
// Borrowed from the traces.
SEXTANT_API const char *sextant_event_name(const sextant_event *event);

// ---- Fields, by expression: "next_tid", "$host", "$ctx.vpid", "len * 8".

typedef struct sextant_expr sextant_expr;

// Compiles it once for all kinds of event. A field that none has is SEXTANT_E_NOT_FOUND.
SEXTANT_FALLIBLE sextant_error *sextant_expr_create(const sextant_traces *traces, const char *text,
                                                    sextant_expr **ret);
SEXTANT_API void sextant_expr_free(sextant_expr *expr);
// The value is null if the event lacks a field, or is of other traces. It is borrowed until the next call on
// the expression or on the event's cursor.
SEXTANT_API const sextant_value *sextant_expr_eval(sextant_expr *expr, const sextant_event *event);

// ---- Histories: the value of any attribute at any time, as your own model tells it.
//
// Set attributes, finish, then query. Changes go to a temporary file, so memory does not grow with them.
// After a failure to write that file, the history can only be freed.

typedef struct sextant_history sextant_history;

SEXTANT_FALLIBLE sextant_error *sextant_history_create(sextant_history **ret);
SEXTANT_API void sextant_history_free(sextant_history *history);
// The number of the attribute with this name, counted from 0. A new name makes a new attribute, or is
// SEXTANT_E_NOT_FOUND once the history is finished.
SEXTANT_FALLIBLE sextant_error *sextant_history_attribute(sextant_history *history, const char *name,
                                                          uint32_t *ret);
// Borrowed from the history; NULL past the last attribute.
SEXTANT_API const char *sextant_history_name(const sextant_history *history, uint32_t attribute);

// The attribute has this value from `time` on. Of two changes at one time, the last counts; a time before the
// attribute's latest change, or INT64_MAX, is SEXTANT_E_USAGE. NULL clears it, and a boolean is kept as an
// integer.
SEXTANT_FALLIBLE sextant_error *sextant_history_set(sextant_history *history, uint32_t attribute,
                                                    int64_t time, const sextant_value *value);
SEXTANT_FALLIBLE sextant_error *sextant_history_set_int(sextant_history *history, uint32_t attribute,
                                                        int64_t time, int64_t value);
SEXTANT_FALLIBLE sextant_error *sextant_history_set_real(sextant_history *history, uint32_t attribute,
                                                         int64_t time, double value);
SEXTANT_FALLIBLE sextant_error *sextant_history_set_text(sextant_history *history, uint32_t attribute,
                                                         int64_t time, const char *value);
// Ends the changes.
SEXTANT_FALLIBLE sextant_error *sextant_history_finish(sextant_history *history);

// The value at `time`, in O(log n), and the interval [*start, *end) over which it holds; either may be NULL.
// The first starts at INT64_MIN and the last ends at INT64_MAX: ask again at *end to go through them. *ret is
// borrowed until the history's next call.
SEXTANT_FALLIBLE sextant_error *sextant_history_query(sextant_history *history, uint32_t attribute,
                                                      int64_t time, int64_t *start, int64_t *end,
                                                      const sextant_value **ret);

// ---- Rows: of an analysis's tables, or a graph's edges. All that these return is borrowed like the row.

typedef struct sextant_row sextant_row;

// The name of its table.
SEXTANT_API const char *sextant_row_table(const sextant_row *row);
// The name of a column, counted from 0; NULL past the last.
SEXTANT_API const char *sextant_row_column(const sextant_row *row, size_t index);
// A cell, by its column's number or name; NULL if there is no such column. Times and durations are integers,
// in nanoseconds.
SEXTANT_API const sextant_value *sextant_row_at(const sextant_row *row, size_t index);
SEXTANT_API const sextant_value *sextant_row_get(const sextant_row *row, const char *column);

// ---- Analyses

// Called on the thread that runs the analysis, with a row that is borrowed for the call. Returns 0 to go on.
typedef int sextant_row_reader(void *context, const sextant_row *row);

// Runs an analysis, such as "latency" or "why", and gives `reader` the rows that `--format json` would have.
// `sextant help NAME` lists its tables and options; "table", "begin", "end" and "filter" apply too. Several
// threads may run analyses at once.
SEXTANT_FALLIBLE sextant_error *sextant_run(const sextant_traces *traces, const char *analysis,
                                            const char *const *options, sextant_row_reader *reader,
                                            void *context);

// ---- Graphs: what each thread and CPU did, and what caused it.
//
// An edge is a row with the columns of `sextant edges`. Edges are found by where they arrive, so to follow
// one back to its cause, seek its "from_host", "from_type", "from_id" and "start".

typedef struct sextant_graph sextant_graph;

// `name` is "execution" or "packets". The graph is built from the kernel traces once, and then cached.
SEXTANT_FALLIBLE sextant_error *sextant_graph_open(const sextant_traces *traces, const char *name,
                                                   sextant_graph **ret);
SEXTANT_API void sextant_graph_close(sextant_graph *graph);
// Moves so that the next edge is the first to arrive at an object at `time` or later. `type` is "thread",
// "cpu", "sender", "receiver" or "network", whose id is 0. A reused tid means the thread that had it then.
SEXTANT_FALLIBLE sextant_error *sextant_graph_seek(sextant_graph *graph, const char *host, const char *type,
                                                   int64_t id, int64_t time);
// *ret is NULL after that object's last edge. It is borrowed until the graph's next call.
SEXTANT_FALLIBLE sextant_error *sextant_graph_next(sextant_graph *graph, const sextant_row **ret);

#ifdef __cplusplus
}
#endif

#endif
