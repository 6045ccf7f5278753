// scenario.h: one running instance of a state machine (fsm.h), and the slots that it holds in pools.
#pragma once

#include "base/map.h"
#include "expr/term.h"
#include "history/writer.h"

enum { SXT_MAX_SCENARIO_SLOTS = 100 };

struct sxt_scenario {
    sxt_ns birth, start; // The start is SXT_NO_TIME until its first transition is over.
    int64_t tid;         // That of its first event, or INT64_MIN.
    SXT_ARRAY(uint64_t) slots;
};

// The transitions of one state, while they are tried for the event at hand.
struct sxt_attempt {
    struct sxt_scenario *scenario; // NULL for preconditions, and outside any machine.
    const struct sxt_term *tid, *comm;
    bool in_gap; // The machine may be missing events.
    bool moved, in_doubt;
    uint32_t target;
};

void sxt_scenario_destroy(struct sxt_scenario *scenario);

// The number that it holds below `pool`. If it has none, it takes the lowest that is not in `held`.
SXT_MUST_USE struct sxt_error *sxt_scenario_slot(struct sxt_scenario *scenario, struct sxt_map *held,
                                                 sxt_attr pool, uint32_t *ret);
// Frees its last slot for others, and gives that attribute, or SXT_NONE if it was never made.
SXT_MUST_USE struct sxt_error *sxt_scenario_release(struct sxt_scenario *scenario, struct sxt_map *held,
                                                    const struct sxt_history_writer *writer, sxt_attr *ret);
