// sink.h: the far side of a report. A door makes a sink, puts a report in front of it, and hands the report
// to an analysis. The report decides which tables are wanted and names their columns, so a sink only stores
// or writes what it is given. One thread at a time.
#pragma once

#include "base/arena.h"
#include "table/report.h"

// A table as it is being made: its SXT_COLUMN_KEYS is spelled out. Good from `begin` until `end` returns.
struct sxt_heading {
    const struct sxt_table *table;
    const struct sxt_column *columns;
    size_t count;
};

// The first member of each kind of sink.
struct sxt_sink {
    const struct sxt_sink_ops *ops;
    enum sxt_format format;

    // Set by the report.
    struct sxt_heading heading;
    bool overview;
    struct sxt_span trace_span; // Lets text leave the date out of times. It may be empty.
};

struct sxt_sink_ops {
    struct sxt_error *(*begin)(struct sxt_sink *sink);
    struct sxt_error *(*row)(struct sxt_sink *sink, const struct sxt_value *cells);
    struct sxt_error *(*end)(struct sxt_sink *sink);
    struct sxt_error *(*prose)(struct sxt_sink *sink, const char *text); // Only called in an overview.
    struct sxt_error *(*write)(struct sxt_sink *sink, const char *bytes, size_t length);
    struct sxt_error *(*finish)(struct sxt_sink *sink);
    void (*destroy)(struct sxt_sink *sink);
};

// Where a sink's bytes go, and what can be shown there.
struct sxt_output {
    struct sxt_error *(*write)(void *context, const char *bytes, size_t length);
    void *context;
    unsigned width; // A terminal's columns; 0 when this is no terminal.
    bool colour, unicode;
};

// A sink that writes text, CSV or JSON as rows come, in flat memory.
SXT_MUST_USE struct sxt_error *sxt_sink_create(enum sxt_format format, const struct sxt_output *output,
                                               struct sxt_sink **ret);
void sxt_sink_destroy(struct sxt_sink *sink);
SXT_DEFINE_AUTO(sxt_sink)

// `tables` are all that may come, ended by NULL; or NULL. With `only`, just that one is wanted. The sink is
// borrowed.
SXT_MUST_USE struct sxt_error *sxt_report_create(struct sxt_sink *sink, const struct sxt_table *const *tables,
                                                 const struct sxt_table *only, struct sxt_report **ret);
void sxt_report_destroy(struct sxt_report *report);
SXT_DEFINE_AUTO(sxt_report)

// Text shows the times in this span without their date, where that is safe.
void sxt_report_set_trace_span(struct sxt_report *report, struct sxt_span span);

// Has every cell of a time column converted, in every format.
typedef sxt_ns sxt_time_converter(const void *context, sxt_ns time);
void sxt_report_convert_times(struct sxt_report *report, sxt_time_converter *converter, const void *context);

// Rewrites a row's cells for people. New text goes in `scratch`.
typedef struct sxt_error *sxt_row_speller(const void *context, const struct sxt_heading *heading,
                                          struct sxt_arena *scratch, struct sxt_value *cells);
// Has it see every row of text. CSV and JSON stay as they are.
void sxt_report_set_speller(struct sxt_report *report, sxt_row_speller *speller, const void *context);

// Whether no row and no byte has come.
bool sxt_report_is_empty(const struct sxt_report *report);

// Completes the output. After a `failure`, which it takes and returns, it only closes what was begun.
SXT_MUST_USE struct sxt_error *sxt_report_finish(struct sxt_report *report, struct sxt_error *failure);

// For an analysis that puts reports of its own in front of it.
struct sxt_sink *sxt_report_sink(const struct sxt_report *report);
