// cursor.h: reads the events of all streams in time order. Events of equal time come in the order of their
// streams, and a stream always keeps its own order, even where its time steps back.
// One thread at a time may use a cursor; a set can have many.
#pragma once

#include "trace/set.h"

struct sxt_cursor;

// Seeks to the start of the selection. Reports progress to the set's monitor. Damage goes to the set's log.
SXT_MUST_USE struct sxt_error *
sxt_cursor_create(const struct sxt_set *set, const struct sxt_selection *selection, struct sxt_cursor **ret);
void sxt_cursor_destroy(struct sxt_cursor *cursor);
SXT_DEFINE_AUTO(sxt_cursor)

struct sxt_batch {
    const struct sxt_event *const *events;
    size_t count; // 0 at the end.
};

// Whether an event is earlier than the one before it. `latest` carries that one's time from batch to batch.
static inline bool sxt_batch_steps_back(const struct sxt_batch *batch, sxt_ns *latest)
{
    bool back = false;
    for (size_t i = 0; i < batch->count; i++) {
        back |= batch->events[i]->time < *latest;
        *latest = batch->events[i]->time;
    }
    return back;
}

// The next events, which are good until the next call.
SXT_MUST_USE struct sxt_error *sxt_cursor_read(struct sxt_cursor *cursor, struct sxt_batch *ret);

// Runs the next statement for each selected event, with a cursor of its own. As SXT_TRY does, it returns an
// error from the calling function. Leave it early with `return`, not `break`.
// clang-format off
#define SXT_EACH_EVENT(event, set, selection) /* NOLINTBEGIN(bugprone-macro-parentheses): a declarator */ \
    for (SXT_AUTO(sxt_cursor) struct sxt_cursor *cursor_ = NULL; \
         !cursor_ && ({ SXT_TRY(sxt_cursor_create(set, selection, &cursor_)); true; });) \
        for (struct sxt_batch batch_; ({ SXT_TRY(sxt_cursor_read(cursor_, &batch_)); batch_.count; });) \
            for (const struct sxt_event *event; batch_.count-- && (event = *batch_.events++, true);)
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)
