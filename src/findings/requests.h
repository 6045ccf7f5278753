// requests.h: what the requests of a service are called, and how many of each sort there were.
#pragma once

#include "table/report.h"

// All borrowed.
struct sxt_request_names {
    struct sxt_str noun;             // Such as "request": two letters or more, in lower case.
    const char *from, *to;           // What starts one, and what ends it.
    const struct sxt_column *labels; // The columns that tell one from another.
    size_t label_count;
    const char *service; // For pairs, what their events' names have in common.
};

enum sxt_request_kind {
    SXT_KIND_EVENTS,
    SXT_KIND_SOCKET,
    SXT_KIND_MESSAGE,
    SXT_KIND_SPAN,
    SXT_KIND_ACTIVATION,
    SXT_KIND_PROCESS,
    SXT_KIND_CHAIN, // Of messages, each sent while the one before was handled.
};

// Of a request that is no pair of events. What is unknown is NULL, or for a port 0. Text is borrowed.
struct sxt_request_description {
    enum sxt_request_kind kind;
    uint32_t host; // The server's; or SXT_NONE.
    const char *service;
    const char *label;  // Which like requests share: `GET /item/*`.
    const char *title;  // Of this one, for a sentence: `GET /item/3`.
    const char *client; // Its address.
    uint16_t port, client_port;
    int64_t tid; // The thread that served it; or SXT_NO_TID.
    const char *comm;
};

static inline struct sxt_value sxt_port_cell(uint16_t port)
{
    return port ? sxt_uint(port) : sxt_null();
}

// How well a periodic thread kept time.
struct sxt_period {
    uint32_t host;
    int64_t tid;
    const char *comm;
    uint64_t activations, overruns; // The second took longer than the period.
    sxt_ns period;
    sxt_ns jitter, max_jitter; // The first is the 99th percentile. Both may be SXT_NO_TIME.
    const char *service;       // For a span, such as a timer's callback, its name; or NULL.
};

enum sxt_request_status {
    SXT_REQUEST_ENDED,
    SXT_REQUEST_STRAY, // An end without a start, or a start that need not have an end.
    SXT_REQUEST_OPEN,  // The trace would have shown its end, so it had none.
    // These may have ended unseen:
    SXT_REQUEST_LOST,     // among lost events,
    SXT_REQUEST_UNTRACED, // while ends were not traced,
    SXT_REQUEST_KEYLESS,  // or without a way to tell, as the start lacks part of the key.
    SXT_REQUEST_STATUSES,
};

// Of a group of requests, or of all.
struct sxt_request_counts {
    uint64_t ended;     // Only in a sum of groups. It includes the next six.
    uint64_t over;      // Longer than --over.
    uint64_t negative;  // They end before they start.
    uint64_t contested; // Their key had other starts open.
    uint64_t doubtful;  // Events were lost meanwhile, or they are untimed.
    uint64_t set_aside; // Too doubtful to be in the histogram.
    uint64_t untimed;   // Across a step of the clock, so with no duration. They are set aside.

    uint64_t unmatched_from, unmatched_to;
    uint64_t starts[SXT_REQUEST_STATUSES]; // The unmatched ones.
    uint64_t open_over;                    // Open for longer than --over.
    uint64_t queued; // Open, and may stand for older ones of their key. Only counted for a check.
    sxt_ns oldest_open;
    sxt_ns longest_unseen; // The most that one of unknown duration can have taken.

    // Of the requests between hosts. All but the first are only counted for a check.
    uint64_t untied, unbounded;        // The clocks were not fitted; or were, with no bound on the error.
    uint64_t barely_over, nearly_over; // Within their error of --over.
    sxt_ns error, total_error, max_with_error;
};
