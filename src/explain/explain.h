// explain.h: what the parts of the command `why` share.
//
//     pairs ─► the slowest, and a sample of the ordinary ─► each one's time by cause ─► ranked ─► told
//              why.c                                        causes.c, or spans.c        rank.c why_tables.c,
//              why_text.c
//
// A cause is what like segments have in common from one pair to the next, and a share is one pair's time on
// one cause. Without a kernel trace, the causes are the spans nested in a pair.
#pragma once

#include "present/segment_text.h"
#include "request/pairs.h"

struct sxt_delay_cause {
    uint32_t host;
    enum sxt_path_state state;
    const char *stem, *detail; // The threads' name less its number, and the lasting detail. Either may be "".
    const char *name;          // Of its threads, while all have had the same one; else NULL.
};

struct sxt_share {
    uint32_t cause;
    sxt_ns time, typical;       // `typical` is SXT_NO_TIME when there is nothing to compare with.
    struct sxt_segment longest; // It has a waiter only if that one waits for most of `time`.
    int64_t span_tid;           // Of a nested span, or SXT_NO_TID.
};

enum sxt_case_kind {
    SXT_CASE_PATH,
    SXT_CASE_SPANS, // Its host has no kernel trace.
    // These blame no one, and have a single share, which is unknown.
    SXT_CASE_DOUBTFUL,
    SXT_CASE_MOSTLY_UNKNOWN,
    SXT_CASE_NO_THREAD,
    SXT_CASE_TOO_LONG,
    SXT_CASE_CLOCKS,
    SXT_CASE_UNTIED,
    SXT_CASE_HANDED_ON,
};

// A pair that is looked into. One that is `open` has its start again for an end, at the end of the trace.
struct sxt_case {
    struct sxt_end from, to;
    uint32_t group;
    bool doubtful, open;
    const struct sxt_value *labels;
    sxt_ns latency;

    enum sxt_case_kind kind;
    bool moved_on;                   // It is open, and its thread has had other pairs since.
    const struct sxt_object *thread; // Whose path it is; or NULL.
    SXT_ARRAY(struct sxt_share) shares;
};

// The pairs of one value of --by.
struct sxt_why_group {
    struct sxt_top sample;
    bool studied;
    sxt_ns median, slow_over;
    uint64_t count;
    size_t first_ordinary, ordinary_count; // In the cases.
};

struct sxt_why {
    struct sxt_scene scene;
    struct sxt_latency latency;
    struct sxt_top slowest, oldest;
    SXT_ARRAY(struct sxt_why_group) groups;

    // First the slowest, of which the first `listed` are shown: `open_count` that never ended, then those
    // that did, both in order. Then the ordinary ones, by group.
    SXT_ARRAY(struct sxt_case) cases;
    size_t slowest_count, listed, open_count;
    uint64_t pairs, slow_count; // Of those that ended.
    uint64_t handed_on;         // Pairs whose two events are known to be of different threads.
    bool more_are_slow;         // Than were kept.

    struct sxt_interner cause_keys;
    SXT_ARRAY(struct sxt_delay_cause) causes;
    struct sxt_arena arena;
};

static inline bool sxt_case_is_slow(const struct sxt_why *why, const struct sxt_case *pair)
{
    return pair->latency > why->groups.items[pair->group].slow_over;
}

static inline sxt_ns sxt_share_excess(const struct sxt_share *share)
{
    return share->typical == SXT_NO_TIME ? share->time : share->time - share->typical;
}

// The cause's number, which is made if it is new. `name` is a thread's, or NULL. Only that is borrowed.
SXT_MUST_USE struct sxt_error *sxt_why_find_cause(struct sxt_why *why, uint32_t host, const char *name,
                                                  enum sxt_path_state state, const char *detail,
                                                  uint32_t *ret);

// These two give the cases their kinds and shares, in this order.
SXT_MUST_USE struct sxt_error *sxt_why_follow_paths(struct sxt_why *why);
SXT_MUST_USE struct sxt_error *sxt_why_find_spans(struct sxt_why *why);

// Gives the shares of the slowest pairs their `typical`, and sorts them by the time beyond it.
SXT_MUST_USE struct sxt_error *sxt_why_rank(struct sxt_why *why);
// The median time on a cause over the group's ordinary pairs of that kind, or SXT_NO_TIME if there are none.
sxt_ns sxt_why_typical(const struct sxt_why *why, uint32_t group, enum sxt_case_kind kind, uint32_t cause);

enum { SXT_WHY_SAMPLE = 256 };

extern const struct sxt_table sxt_causes_table, sxt_tail_table, sxt_typical_table;

// Why a case of this kind blames no one.
const char *sxt_case_reason(enum sxt_case_kind kind);

SXT_MUST_USE struct sxt_error *sxt_why_report_causes(const struct sxt_why *why);
SXT_MUST_USE struct sxt_error *sxt_why_report_tail(const struct sxt_why *why);
SXT_MUST_USE struct sxt_error *sxt_why_report_typical(const struct sxt_why *why);
// The findings as sentences.
SXT_MUST_USE struct sxt_error *sxt_why_tell(const struct sxt_why *why);
