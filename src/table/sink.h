// sink.h: the far side of a report. A door makes a sink, puts a report in front of it, and hands the report
// to an analysis. The report decides which tables are wanted and names their columns, so a sink only stores
// or writes what it is given. One thread at a time.
#pragma once

#include "base/arena.h"
#include "table/table.h"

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

// `begin`, `end`, `write` and `finish` may be NULL.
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
