// wraps.h: tells a wrap of the clock from a step back. A narrow timestamp that seems to step far forward may
// have stepped back, as when an interrupt comes between taking the time and writing the event. This chooses
// between the two readings, which lie a wrap apart. By itself, only almost a whole wrap is a step back. A
// full time that follows, at the packet's end or in a later event, shows how many wraps there is room for,
// and overrules that.
#pragma once

#include "base/array.h"
#include "ctf/roles.h"

enum sxt_wrap_rule {
    SXT_WRAPS_FORWARD, // The tracer guarantees it, so only a damaged stamp leads far past the packet's end.
    SXT_WRAPS_BY_SIZE,
    SXT_WRAPS_BY_BOUND,
};

// A step of over half a wrap: how far back it would be, above the bit of the packet at which it comes.
typedef sxt_u128 sxt_long_step;

// What reading by size meets, from a long step up to the next full time.
struct sxt_wrap_survey {
    SXT_ARRAY(sxt_long_step) steps; // The first few thousand.
    uint64_t mask, back_count;      // Of the stamps; and how many steps were read as back.
    uint64_t earliest;              // The clock after a step back.
    bool failed;                    // Memory ran out.
};

struct sxt_wraps {
    enum sxt_wrap_rule rule;
    uint64_t end_clock;             // Of the packet; UINT64_MAX if that is unknown.
    uint64_t floor;                 // No step goes back to before this.
    uint64_t settled_bits;          // With a bound: up to here in the packet,
    sxt_long_step least_forward;    // the steps below this go back.
    struct sxt_wrap_survey *survey; // Or NULL.
};

// Whether the step at `bit`, which is `back` short of a wrap and would lead to `clock`, goes back.
bool sxt_wraps_go_back(struct sxt_wraps *wraps, uint64_t bit, uint64_t back, uint64_t mask, uint64_t clock);

// Gives `least_forward`, for a survey that ended at `clock` and was followed by the full time `bound`.
sxt_long_step sxt_wraps_settle(struct sxt_wrap_survey *survey, uint64_t clock, uint64_t bound);
