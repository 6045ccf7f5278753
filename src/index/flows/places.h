// places.h: works out which step of a message took it from which (docs/models.md has the rules). Visits are
// sorted by place, so memory does not grow with the trace, and hosts may come in any order.
#pragma once

#include "base/spool.h"
#include "model/observer.h"

// A step puts a message in a place, or takes one from it.
struct sxt_place_visit {
    uint64_t place;
    sxt_ns time;
    uint32_t step, host;
    uint32_t name; // Numbered; 0 for none.
    bool puts;
    bool is_timed;  // The model gave the time.
    uint8_t taking; // enum sxt_taking
    uint8_t rank;   // Among the places that the step takes from.
};

struct sxt_step_link {
    uint32_t taker, giver;
    uint16_t rank;
    bool is_copy;
};

// Sorts `visits`, and fills `links`, by taker and then by rank.
SXT_MUST_USE struct sxt_error *sxt_link_steps(struct sxt_spool *visits, struct sxt_spool *links);
