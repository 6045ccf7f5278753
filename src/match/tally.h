// tally.h: what a pass of pairing shows of how well its question fits the data.
#pragma once

#include "base/ns.h"
#include "base/team.h"

// Start from SXT_EMPTY_TALLY. Nothing that a loss could explain is counted as contested or stray.
struct sxt_pairing_tally {
    sxt_i128 total;           // Of the pairs' latencies.
    sxt_i128 contested_total; // That of the contested ones,
    sxt_i128 newest_total;    // and what it would be if each had taken the newest start.
    sxt_i128 open_since;      // The sum of the times of the starts that were open in the end.
    uint64_t pairs, open;
    uint64_t unmatched[2]; // Starts, then ends.
    uint64_t contested;    // Times that one of several was chosen, or a start was replaced.
    uint64_t crossed;      // Those where the two differed in the question's spare fields.
    uint64_t differing;    // Pairs whose ends differ in those, contested or not.
    sxt_ns least_contested, most_uncontested;
    sxt_ns first_stray_start, last_stray_end;
    bool lossy; // Some of its events may be missing.
};

#define SXT_EMPTY_TALLY                                                                                      \
    ((struct sxt_pairing_tally){                                                                             \
        .least_contested = SXT_NS_MAX, .first_stray_start = SXT_NS_MAX, .last_stray_end = SXT_NS_MIN})

// Collective: each peer's becomes that of the whole team.
SXT_MUST_USE struct sxt_error *sxt_pairing_tally_join(struct sxt_pairing_tally *tally, struct sxt_team *team);
