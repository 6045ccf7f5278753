// table_sink.h: a sink that writes an analysis's tables as the route `run` gives them, up to a bound.
#pragma once

#include "base/text.h"
#include "table/sink.h"

// Fill in the first three after sxt_table_sink_init. It is not for sxt_sink_destroy.
struct sxt_table_sink {
    struct sxt_sink sink;
    struct sxt_text *out; // Tables become members of the object that is open here.
    uint64_t most_rows;   // In each table.
    bool lone_table;      // No other will follow, so the analysis is stopped once this one is full.
    // Optional.
    size_t room;         // In bytes of `out`. Each table may take half of what is left.
    size_t longest_text; // In a cell.

    size_t table_end;      // The length of `out` at which this table is full.
    struct sxt_text prose; // The elements of a JSON array.
    struct sxt_text lines; // What was written outside tables.
    bool stopped;          // It stopped the analysis, and what it has is complete.
    uint64_t rows;
    bool truncated;
};

// Text gives an overview, with prose; JSON gives whole tables.
void sxt_table_sink_init(struct sxt_table_sink *sink, enum sxt_format format);
void sxt_table_sink_deinit(struct sxt_table_sink *sink);
SXT_DEFINE_AUTO_VALUE(sxt_table_sink)
