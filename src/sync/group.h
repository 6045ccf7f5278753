// group.h: a group of connected hosts, which the steps of the reduction put on one clock.
#pragma once

#include "sync/forest.h"

struct sxt_placement {
    bool straight; // Its path to the reference allows a bound.
    bool guessed;  // Its path has a link without a fit, so only the linear program can place it.
    bool loose;    // The program did not.
    int unknown;   // The first of its two in the program.
    uint32_t sample_count;
    sxt_ns samples[SXT_MAX_BOUNDS];        // Rising times of its own clock, from end to end of its span.
    struct sxt_span truth[SXT_MAX_BOUNDS]; // What the reference's clock can have read at each.
};

struct sxt_group {
    struct sxt_fitting *fitting;
    struct sxt_placement *places; // By host.
    const uint32_t *hosts;        // The reference, then each host after its parent.
    uint32_t count;
    SXT_ARRAY(const struct sxt_link *) links;
};

// Uses every link among the straight hosts to tighten their truth, and to move their lines so that no message
// is inverted. If no lines can do that, the hosts are no longer straight.
SXT_MUST_USE struct sxt_error *sxt_close_loops(struct sxt_group *group);

// Changes transforms, if it must, so that no message is inverted within any group. Outliers and approximate
// links are exempt.
SXT_MUST_USE struct sxt_error *sxt_repair(struct sxt_fitting *fitting, const struct sxt_placement *places);

// How long a message takes once corrected. `floor` is as in a mark.
static inline sxt_ns sxt_corrected_delay(const struct sxt_solution *solution, const struct sxt_link *link,
                                         struct sxt_point point, bool floor)
{
    sxt_ns x = sxt_transform_apply(solution->hosts[link->from].transform, point.x);
    sxt_ns y = sxt_transform_apply(solution->hosts[link->to].transform, point.y);
    return floor ? sxt_ns_sub(x, y) : sxt_ns_sub(y, x);
}
