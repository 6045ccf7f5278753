// row_thread.h: an analysis pushes its rows and SQLite pulls them. This runs the analysis on a thread of
// its own, which takes turns with the caller: it fills a batch, then waits until the next is asked for.
#pragma once

#include "analysis/invocation.h"

struct sxt_row_thread;

// Rows of the table's declared columns. An SXT_COLUMN_KEYS is one cell, with a JSON object.
struct sxt_row_batch {
    const struct sxt_value *cells;
    size_t count; // Of cells.
    bool is_last;
};

// Takes `invocation`, which must ask for one table. Its notes go to `monitor`.
SXT_MUST_USE struct sxt_error *sxt_row_thread_create(struct sxt_invocation *invocation,
                                                     const struct sxt_set *set, struct sxt_monitor *monitor,
                                                     struct sxt_row_thread **ret);
// The next batch, which is good until the next call. Not after the last one, or a failure.
SXT_MUST_USE struct sxt_error *sxt_row_thread_read(struct sxt_row_thread *producer,
                                                   struct sxt_row_batch *ret);
// Stops the analysis if it has not ended.
void sxt_row_thread_destroy(struct sxt_row_thread *producer);
