// changes.h: how one recording differs from another, as plain records. `compare` fills them in.
#pragma once

#include "base/array.h"
#include "base/ns.h"

// From the one that says least about why, to the one that says most.
enum sxt_change_kind {
    SXT_CHANGE_REQUEST,
    SXT_CHANGE_CAUSE,
    SXT_CHANGE_SPAN,
    SXT_CHANGE_MEMORY,
    SXT_CHANGE_SYSCALL,
    SXT_CHANGE_FUNCTION,
    SXT_CHANGE_CALL,
    SXT_CHANGE_KINDS,
};

enum sxt_change_measure {
    SXT_MEASURE_P50,
    SXT_MEASURE_P99,
    SXT_MEASURE_COUNT,
    SXT_MEASURE_TIME,
    SXT_MEASURE_BYTES,
    SXT_MEASURES,
};

static inline const char *sxt_change_kind_name(enum sxt_change_kind kind)
{
    return (const char *[]){"request", "cause", "span", "memory", "syscall", "function", "call"}[kind];
}

static inline const char *sxt_change_measure_name(enum sxt_change_measure measure)
{
    return (const char *[]){"p50", "p99", "count", "time", "bytes"}[measure];
}

// What is measured. It is the same in any recording of like work. Text that does not apply is empty.
struct sxt_subject {
    enum sxt_change_kind kind;
    enum sxt_change_measure measure;
    const char *service, *label; // The requests, for the kinds that are measured request by request.
    const char *actor;           // The caller, or the program.
    const char *part;            // The service that it calls; or the cause, function or system call.
};

enum sxt_significance { SXT_SIGNIFICANT, SXT_NOT_SIGNIFICANT, SXT_UNDECIDED };
enum sxt_per { SXT_PER_REQUEST, SXT_PER_CALL, SXT_PER_SECOND };

struct sxt_change {
    struct sxt_subject subject;
    enum sxt_significance significance;
    enum sxt_per per;
    double before, after;
    int64_t high_before, high_after; // The 99th percentiles; 0 if only totals are known.
    double weight;                   // About how many nanoseconds it adds to all of AFTER, or takes away.
    bool is_inner;                   // Of requests that are made for others.
};

static inline bool sxt_is_regression(const struct sxt_change *change)
{
    return change->significance == SXT_SIGNIFICANT && change->after > change->before;
}

// Why a comparison that found no regression does not show that there is none.
enum sxt_doubt { SXT_NO_DOUBT, SXT_DOUBT_LOST_EVENTS, SXT_DOUBT_TOO_FEW, SXT_DOUBT_NOTHING_SHARED };

enum { SXT_BEFORE, SXT_AFTER, SXT_SIDES };
enum { SXT_ENOUGH_REQUESTS = 12 };

// Text is borrowed from what was compared.
struct sxt_comparison {
    // Regressions, improvements, the rest, and then the undecided. The first explains most.
    SXT_ARRAY(struct sxt_change) changes;
    const struct sxt_change *request; // The change of latency that the first explains, or is; or NULL.
    uint64_t regressions, improvements, undecided;
    enum sxt_doubt doubt;
    const char *service;          // Whose requests totals are divided by; or NULL.
    uint64_t requests[SXT_SIDES]; // Of that.
    uint64_t lost_events[SXT_SIDES];
};

static inline void sxt_comparison_cleanup(struct sxt_comparison *comparison)
{
    free(comparison->changes.items);
}
