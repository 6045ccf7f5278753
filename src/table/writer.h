// writer.h: what the text, CSV and JSON sinks share: a buffer in front of the caller's output.
#pragma once

#include "base/text.h"
#include "table/sink.h"

struct sxt_writer {
    struct sxt_sink sink;
    struct sxt_output output;
    struct sxt_text buffer;
    size_t tables, rows; // Begun so far, and given in the current table; each sink keeps those that it needs.
};

// A kind of writer. Its struct, of `size` bytes, starts with a struct sxt_writer and is otherwise zeroed.
struct sxt_writer_kind {
    struct sxt_sink_ops ops;
    size_t size;
};

extern const struct sxt_writer_kind sxt_text_writer, sxt_csv_writer, sxt_json_writer;

static inline struct sxt_writer *sxt_writer_of(struct sxt_sink *sink)
{
    return (struct sxt_writer *)sink;
}

// Flushes once there is enough for a write to be worth its cost.
SXT_MUST_USE struct sxt_error *sxt_writer_spill(struct sxt_writer *writer);

// These three serve as operations of a sink.
SXT_MUST_USE struct sxt_error *sxt_writer_flush(struct sxt_sink *sink);
SXT_MUST_USE struct sxt_error *sxt_writer_write(struct sxt_sink *sink, const char *bytes, size_t length);
void sxt_writer_destroy(struct sxt_sink *sink);
