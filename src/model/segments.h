// segments.h: the spans of Trace Compass's XML: a pattern's segments, and the calls on a call stack. These
// are for a replay whose observer takes spans.
#pragma once

#include "model/scenario.h"
#include "model/source.h"

// Whose stack a change is to. Zeroed, it is to none.
struct sxt_stack_owner {
    bool calls;
    bool by_address; // A number that is pushed is shown in hexadecimal.
    sxt_attr holder; // Or SXT_NONE.
    int64_t tid, own_tid;
    struct sxt_state comm; // That of the event's own thread.
};

struct sxt_pushed_call {
    struct sxt_stack_owner caller;
    sxt_attr stack;
    sxt_ns time;
    struct sxt_state name;
    bool forgotten;
};

struct sxt_segments {
    const struct sxt_model_observer *observer;
    struct sxt_history_writer *writer;
    // These evaluate a term for the event at hand.
    struct sxt_value (*value)(void *context, const struct sxt_term *term);
    // Whether it has a whole number, which text may spell. If not, *ret is untouched.
    enum sxt_truth (*integer)(void *context, const struct sxt_term *term, int64_t *ret);
    sxt_attr (*attr)(void *context, const struct sxt_term *path);
    void *context;

    struct sxt_map innermost; // By stack: the latest of its calls that are sure to be open, in `frames`.
    SXT_ARRAY(struct sxt_call_frame) frames;
    uint32_t free_frame;         // Counts from 1, as their links do.
    struct sxt_pushed_call call; // The latest to begin, until the observer is told.
};

void sxt_segments_deinit(struct sxt_segments *segments);

// The thread of the event at hand; or INT64_MIN.
int64_t sxt_segment_thread(struct sxt_segments *segments, const struct sxt_attempt *attempt);
SXT_MUST_USE struct sxt_error *sxt_segment_tell(struct sxt_segments *segments,
                                                const struct sxt_attempt *attempt,
                                                const struct sxt_term *list, sxt_ns now);

struct sxt_stack_owner sxt_stack_owner_find(struct sxt_segments *segments, const struct sxt_term *list);
SXT_MUST_USE struct sxt_error *sxt_call_begin(struct sxt_segments *segments, sxt_attr stack, sxt_ns time,
                                              const struct sxt_stack_owner *caller, struct sxt_state name);
// A call's thread may be set after its push, so a beginning is told of only at the next mark, or here.
SXT_MUST_USE struct sxt_error *sxt_call_flush(struct sxt_segments *segments);
// Ends the innermost call on the stack, if it has any.
SXT_MUST_USE struct sxt_error *sxt_call_end(struct sxt_segments *segments, sxt_attr stack, sxt_ns time);
// The open calls on the stack, or with SXT_NONE on all, will get no end.
void sxt_calls_forget(struct sxt_segments *segments, sxt_attr stack);
// Ends every call at or below `attr`.
SXT_MUST_USE struct sxt_error *sxt_calls_end(struct sxt_segments *segments, sxt_attr attr, sxt_ns time);
