// observer.h: what a replay of a model tells of spans and messages (docs/models.md). Times are on the host's
// own clock, and all is borrowed for the call.
#pragma once

#include "trace/span_sink.h"

// Which message a step takes from a place.
enum sxt_taking {
    SXT_TAKE_OLDEST,
    SXT_TAKE_LATEST, // The older ones are dropped.
    SXT_TAKE_COPY,   // Of the latest, which stays for others.
};

// Where a message waits between two steps. Places are shared by all hosts.
struct sxt_message_place {
    uint64_t key; // A hash of its path; 0 for no place.
    sxt_ns at;    // Stands for the step's time in the order of this place; or SXT_NO_TIME.
    enum sxt_taking taking;
};

// An event takes a message from the first place of `from` that has one, and leaves it at `to`.
struct sxt_message_step {
    sxt_ns time;
    int64_t tid; // Or INT64_MIN.
    struct sxt_message_place from[2], to;
    bool may_be_new; // The message starts here if there is none to take.
    bool receives;
    struct sxt_str name, label, comm; // Each may be empty.
    struct sxt_str kind; // The first level of `to`, which names a message that nothing else does.
};

// The statements for a hook that is NULL are left out.
struct sxt_model_observer {
    // `period` is that which the span is meant to keep; or 0.
    struct sxt_error *(*span)(void *context, const struct sxt_span_mark *mark, sxt_ns period);
    struct sxt_error *(*step)(void *context, const struct sxt_message_step *step);
    void *context;
    struct sxt_error *(*note)(void *context, struct sxt_str text); // Needed with `step`.
};
