// row_entry.h: a row as it is listed, and what the lists of all views share.
#pragma once

#include "history/summary.h"
#include "timeline/timeline.h"

struct sxt_row_entry {
    struct sxt_row row;
    struct sxt_str group, label;
    double activity; // The share of the host's span in which it was at work.
    bool instants;   // It shows events, and `activity` is its share of them.
};

struct sxt_row_visitor {
    void (*visit)(void *context, struct sxt_row_entry entry); // Its text is borrowed for the call.
    void *context;
};

// Compares entries whose labels are terminated, so that irq 9 comes before irq 10.
int sxt_by_label(const void *left, const void *right);

// The last value that the attribute had; unset or unknown if it never had one.
SXT_MUST_USE struct sxt_error *sxt_last_state(const struct sxt_history *history, sxt_attr attr,
                                              struct sxt_state *ret);

// `time` as a share of the history's span.
double sxt_share_of_span(const struct sxt_history *history, uint64_t time);

// Groups that are no process. Linux's own threads are each a process, and children of kthreadd.
enum { SXT_KERNEL_PROCESS = -1, SXT_NO_PROCESS = -2 };

struct sxt_thread_entry {
    int64_t tid, process;
    struct sxt_value name;
    uint64_t running, process_running;
    double activity;
};

// Sorts them, and visits their rows: by process, the busiest first, and within one by id.
SXT_MUST_USE struct sxt_error *sxt_visit_threads(struct sxt_row_visitor visitor, uint32_t host,
                                                 struct sxt_thread_entry *threads, size_t count,
                                                 bool instants);
