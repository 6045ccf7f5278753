// summary.h: what an attribute did over a stretch of time, without going through each of its changes.
//
// Stretches are [start, end), like intervals. Lengths of time are in nanoseconds, and unsigned since the
// first and last intervals reach to the ends of time. Any number of threads may ask at once.
#pragma once

#include "base/array.h"
#include "history/history.h"

// One pixel's worth. A value is any state but unset and unknown.
struct sxt_bucket {
    sxt_ns start, end;
    bool mixed;                // It holds more than one state.
    struct sxt_state dominant; // The state held longest. A tie goes to a value, and then to unknown.
    struct sxt_state value;    // The value held longest, however briefly; unset if there is none.
    uint64_t value_time;
    struct sxt_state nonzero; // The same as `value`, of all but the integer 0.
    uint64_t unset_time, unknown_time;
    uint64_t marks;            // Those of its strings.
    uint64_t total_time;       // What the other times are shares of.
    struct sxt_state min, max; // Of its numbers, NaN aside; unset if there are none.
};

enum { SXT_SKETCH_BLUR = 4 };

struct sxt_sketch_options {
    struct sxt_state focus; // Unless unset, `value` is this or unset, and `value_time` is its time.
    bool thorough; // Else only the eight longest values of a block count. The cost may follow the changes.
    const struct sxt_map *marks; // From the numbers of some strings to bits, 0 to 63; or NULL.
};

// Fills `count` buckets, whose widths differ by at most 1 ns, in O(count * log(changes)). With more buckets
// than nanoseconds, several have the same one. SXT_E_USAGE unless `start` is before `end`.
// A block of changes that spans at most SXT_SKETCH_BLUR buckets is not opened, and counts in each bucket that
// ends in it, or else in the one that holds it. Those are `mixed`. A bucket that is not mixed is exact.
SXT_MUST_USE struct sxt_error *sxt_history_sketch(const struct sxt_history *history, sxt_attr attr,
                                                  sxt_ns start, sxt_ns end, size_t count,
                                                  struct sxt_sketch_options options, struct sxt_bucket *ret);

// About how many changes the stretch has, from the index alone, in O(log(changes)). Those in the blocks at
// its two ends are not counted.
SXT_MUST_USE struct sxt_error *sxt_history_count_roughly(const struct sxt_history *history, sxt_attr attr,
                                                         sxt_ns start, sxt_ns end, uint64_t *ret);

struct sxt_state_time {
    struct sxt_state state;
    uint64_t time;
};

// Free `items` when done.
typedef SXT_ARRAY(struct sxt_state_time) sxt_state_times;

// Replaces the contents of `ret` with the exact time in each state that occurs, unset and unknown included,
// longest first. The cost is O(log(changes)) for an attribute with up to eight values, and at worst that of
// reading the stretch. SXT_E_LIMIT past 500,000 values.
SXT_MUST_USE struct sxt_error *sxt_history_state_times(const struct sxt_history *history, sxt_attr attr,
                                                       sxt_ns start, sxt_ns end, sxt_state_times *ret);
