// agenda.h: changes that wait for their time. They leave by time, and those of one time in the order they
// came.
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
struct sxt_agenda {
    SXT_ARRAY(struct sxt_agenda_entry) heap;
    uint64_t added;
};

SXT_MUST_USE struct sxt_error *sxt_agenda_add(struct sxt_agenda *agenda, struct sxt_change change);
// False if no change is due by `time`.
bool sxt_agenda_take(struct sxt_agenda *agenda, sxt_ns time, struct sxt_change *ret);
