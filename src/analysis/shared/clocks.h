// clocks.h: puts the hosts of a set on one clock (docs/clocks.md).
//
//     packets, or the user's events ─► evidence ─► solution (cached) ─► each host's transform
//
// This is done once, straight after the set is opened and before anything else reads it. The set then owns
// the solution.
#pragma once

#include "analysis/analysis.h"
#include "match/infer.h"
#include "sync/solution.h"

// The common options that concern clocks.
struct sxt_clock_options {
    bool sync, no_sync;
    struct sxt_question messages; // To go by instead of packets, if any part is given.
    const char *reference;
    struct sxt_texts offsets; // Each HOST=DURATION.
};

SXT_MUST_USE struct sxt_error *sxt_clock_options_check(const struct sxt_clock_options *options);
bool sxt_clock_options_name_messages(const struct sxt_clock_options *options);
bool sxt_clocks_are_wanted(const struct sxt_analysis *analysis, const struct sxt_clock_options *options);

// Corrects the clocks if that is wanted, and else says if they disagree. `args` are the analysis's.
SXT_MUST_USE struct sxt_error *sxt_clocks_apply(struct sxt_set *set, const struct sxt_clock_options *options,
                                                const struct sxt_analysis *analysis, const void *args);

// Only sees to it that the fit is in the cache. Others may read the set meanwhile.
SXT_MUST_USE struct sxt_error *sxt_clocks_prepare(const struct sxt_set *set,
                                                  const struct sxt_clock_options *options);

static inline bool sxt_fits_clocks_itself(const struct sxt_analysis *analysis)
{
    return analysis->clocks == SXT_CLOCKS_SHOWN || analysis->clocks == SXT_CLOCKS_PREPARED;
}

// Whether the times of two hosts can be compared: they are one host, or a fit links them, or --offset was
// given for one of them.
bool sxt_clocks_are_tied(const struct sxt_set *set, uint32_t a, uint32_t b);

// How far the time between two corrected times can be from the truth. SXT_NO_BOUND if there is no guarantee,
// or both are of one host.
sxt_ns sxt_clocks_error(const struct sxt_query *query, uint32_t from_host, sxt_ns from, uint32_t to_host,
                        sxt_ns to);

// --offset: checked before the set is open, assigned to its hosts before the fit, and applied after it.
SXT_MUST_USE struct sxt_error *sxt_offsets_check(struct sxt_texts offsets);
SXT_MUST_USE struct sxt_error *sxt_offsets_assign(struct sxt_set *set, struct sxt_texts offsets);
SXT_MUST_USE struct sxt_error *sxt_offsets_apply(struct sxt_set *set);

// The steps, for `sync`, which shows them.

// The size of the traces that record packets; 0 unless they are of several hosts.
uint64_t sxt_packet_bytes(const struct sxt_set *set);

// Hosts by number, whether they come from traces or from a file of messages.
struct sxt_roll {
    const struct sxt_host *hosts; // NULL for a file.
    const char **names;
    uint32_t count;
    struct sxt_arena arena;
};

SXT_MUST_USE struct sxt_error *sxt_roll_init(struct sxt_roll *roll, const struct sxt_set *set);
void sxt_roll_deinit(struct sxt_roll *roll);
SXT_DEFINE_AUTO_VALUE(sxt_roll)
// A NULL name gives SXT_NONE.
SXT_MUST_USE struct sxt_error *sxt_roll_find(const struct sxt_roll *roll, const char *name, uint32_t *ret);

enum sxt_clue_kind { SXT_CLUE_PACKETS, SXT_CLUE_EVENTS, SXT_CLUE_FILE };

// What a solution went by.
struct sxt_clues {
    uint64_t kind; // enum sxt_clue_kind
    uint64_t messages, inverted;
    uint64_t reused; // Events left out for their key.
    uint64_t key;    // The columns of a key that was guessed, as the whole trace bore it out.
};

// Initialises `evidence`, and fills it with packets or with what the options name. Leaves `inverted` at 0.
SXT_MUST_USE struct sxt_error *sxt_clocks_gather(const struct sxt_set *set,
                                                 const struct sxt_clock_options *options,
                                                 struct sxt_evidence *evidence, struct sxt_clues *ret);

// Warns of hosts that are not on the reference's clock, or are on it with no guarantee.
SXT_MUST_USE struct sxt_error *sxt_clocks_tell(const struct sxt_solution *solution,
                                               const struct sxt_roll *roll, const struct sxt_clues *clues,
                                               struct sxt_monitor *monitor);
