// future_changes.h: changes that wait for their time. They leave by time, and those of one time in the order
// they came.
#pragma once

#include "history/history.h"
#include "model/source.h"

// A change with nothing left to work out.
struct sxt_change {
    enum sxt_verb verb; // Never a sum.
    bool certain;
    sxt_attr attr;
    struct sxt_state state;
    sxt_ns time;
};

// A zeroed one is empty; free `heap.items` when done.
struct sxt_future_changes {
    SXT_ARRAY(struct sxt_future_change) heap;
    uint64_t added;
};

SXT_MUST_USE struct sxt_error *sxt_future_changes_add(struct sxt_future_changes *future,
                                                      struct sxt_change change);
// False if no change is due by `time`.
bool sxt_future_changes_take(struct sxt_future_changes *future, sxt_ns time, struct sxt_change *ret);
