// ordered_output.h: turns events into bytes on several threads, and writes the bytes in time order.
//
//     worker 0   take 0 │ format 0        │ write 0 │ take 2 │ format 2 ...
//     worker 1          │ take 1 │ format 1         │ write 1 │ take 3 ...
//
// Under a lock, a worker takes a slice: the next few thousand events of one cursor, which it copies. It
// formats them with no lock, and writes when the slices before have been written. A lone worker copies
// nothing, nor is a very large event ever copied. Where slices end varies with the number of jobs, so the
// bytes of an event must depend only on the event, its number and the time before it.
#pragma once

#include "base/text.h"
#include "trace/set.h"

// Reading is serial, so more would only cost memory.
enum { SXT_ORDERED_OUTPUT_MOST_WORKERS = 16 };

// Consecutive events, good during the call that is given them.
struct sxt_event_slice {
    const struct sxt_event *const *events;
    size_t count;
    uint64_t first;           // How many events came before.
    sxt_ns previous_time;     // Of the one just before, or SXT_NO_TIME.
    uint64_t previous_cycles; // Likewise.
};

// Where a worker puts its bytes.
struct sxt_ordered_buffer {
    struct sxt_text text;
    size_t enough; // The length at which the text should be written.
};

struct sxt_ordered_output {
    struct sxt_selection selection;
    uint64_t limit; // Stop after this many events.
    void *context;

    // Optional: which of the selected events to use. Called in order, one call at a time.
    bool (*keep)(void *context, const struct sxt_event *event);
    // `worker` is below SXT_ORDERED_OUTPUT_MOST_WORKERS, and no two running calls share it.
    struct sxt_error *(*format)(void *context, unsigned worker, const struct sxt_event_slice *slice,
                                struct sxt_ordered_buffer *output);
    // Called in order, one call at a time.
    struct sxt_error *(*write)(void *context, const char *bytes, size_t length);
};

// Runs on the set's threads. Gives the number of events.
SXT_MUST_USE struct sxt_error *
sxt_ordered_output_run(const struct sxt_set *set, const struct sxt_ordered_output *ordered, uint64_t *ret);

// Waits for the slice's turn, then writes and empties the text. If the output has failed, it marks the text
// as failed instead: the formatter should then return, and need not say why.
void sxt_ordered_output_flush(struct sxt_ordered_buffer *output);

// A formatter calls this between events, and within long ones, to keep memory flat.
static inline void sxt_ordered_output_spill(struct sxt_ordered_buffer *output)
{
    if (SXT_UNLIKELY(output->text.length >= output->enough))
        sxt_ordered_output_flush(output);
}
