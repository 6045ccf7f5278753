// backlog.h: what the thread that took a message was busy with while the message waited.
//
// That is the outermost spans which ended between the send and the reception. Those that are still open then,
// such as a main loop, say nothing. The thread counts as busy back to where it had been idle more than not.
#pragma once

#include "explain/explainer.h"
#include "graph/route.h"

struct sxt_busy_time {
    bool is_known;           // That its thread has spans.
    uint32_t thread;         // Of the spans.
    uint64_t count;          // Of those outermost spans. If there were none, the rest means nothing.
    struct sxt_span busy;    // From the first to the last,
    sxt_ns time;             // and how much of that they took.
    struct sxt_span longest; // The whole of the one that took most,
    sxt_ns longest_time;     // and how much that was.
};

// Gives the explainer a backlog for each finding, if they are messages and there are spans.
SXT_MUST_USE struct sxt_error *sxt_find_backlogs(struct sxt_explainer *explainer);

// NULL if the finding did not queue.
static inline const struct sxt_busy_time *sxt_backlog_of(const struct sxt_explainer *explainer,
                                                         const struct sxt_finding *finding)
{
    const struct sxt_busy_time *backlog =
        explainer->backlogs ? &explainer->backlogs[finding - explainer->result.findings.items] : NULL;
    return backlog && backlog->count ? backlog : NULL;
}

// `thread` is that of the execution graph.
SXT_MUST_USE struct sxt_error *sxt_route_backlog(const struct sxt_finding *finding,
                                                 const struct sxt_busy_time *backlog, uint32_t thread,
                                                 struct sxt_route *ret);
