// clocks.h: puts the hosts of a set on one clock (docs/clocks.md).
//
//     packets, or the user's events ─► evidence ─► solution (cached) ─► each host's transform
//
// This is done once, straight after the set is opened and before anything else reads it. The set then owns
// the solution.
#pragma once

#include "match/infer.h"
#include "sync/solve.h"

enum sxt_clock_use {
    SXT_CLOCKS_CORRECTED,   // Unless --no-sync.
    SXT_CLOCKS_AS_RECORDED, // Unless --sync, or an option that implies it.
    SXT_CLOCKS_SHOWN,    // It fits them itself, so they are only corrected for the sake of --begin and --end.
    SXT_CLOCKS_PREPARED, // The same, but the fit is for later commands.
};

// Initialises `ret` with the events that a command pairs, given its arguments.
typedef struct sxt_error *sxt_messages_fn(const struct sxt_set *set, const void *args,
                                          struct sxt_candidates *ret);

// The common options that concern clocks.
struct sxt_clock_options {
    bool sync, no_sync;
    struct sxt_question messages; // To go by instead of packets, if any part is given.
    const char *reference;
    struct sxt_texts offsets; // Each HOST=DURATION.
};

SXT_MUST_USE struct sxt_error *sxt_clock_options_check(const struct sxt_clock_options *options);
bool sxt_clock_options_name_messages(const struct sxt_clock_options *options);
bool sxt_clocks_are_wanted(enum sxt_clock_use use, const struct sxt_clock_options *options);

// Corrects the clocks if that is wanted, and else says if they disagree. `args` are the analysis's.
SXT_MUST_USE struct sxt_error *sxt_clocks_apply(struct sxt_set *set, const struct sxt_clock_options *options,
                                                enum sxt_clock_use use, sxt_messages_fn *own_messages,
                                                const void *args);

// Only sees to it that the fit is in the cache. Others may read the set meanwhile.
SXT_MUST_USE struct sxt_error *sxt_clocks_prepare(const struct sxt_set *set,
                                                  const struct sxt_clock_options *options);

static inline bool sxt_fits_clocks_itself(enum sxt_clock_use use)
{
    return use == SXT_CLOCKS_SHOWN || use == SXT_CLOCKS_PREPARED;
}

// Whether the times of two hosts can be compared: they are one host, or a fit links them, or --offset was
// given for one of them.
bool sxt_clocks_are_tied(const struct sxt_set *set, uint32_t a, uint32_t b);

// How far the time between two corrected times can be from the truth. SXT_NO_BOUND if there is no guarantee,
// or both are of one host.
sxt_ns sxt_clocks_error(const struct sxt_set *set, const struct sxt_solution *solution, uint32_t from_host,
                        sxt_ns from, uint32_t to_host, sxt_ns to);

// --offset: checked before the set is open, assigned to its hosts before the fit, and applied after it.
SXT_MUST_USE struct sxt_error *sxt_offsets_check(struct sxt_texts offsets);
SXT_MUST_USE struct sxt_error *sxt_offsets_assign(struct sxt_set *set, struct sxt_texts offsets);
SXT_MUST_USE struct sxt_error *sxt_offsets_apply(struct sxt_set *set);

// The steps, for `sync`, which shows them.

// The size of the traces that record packets; 0 unless they are of several hosts.
uint64_t sxt_packet_bytes(const struct sxt_set *set);

// Hosts by number, whether they come from traces or from a file of messages.
struct sxt_host_names {
    const struct sxt_host *hosts; // NULL for a file.
    const char **names;
    uint32_t count;
    struct sxt_arena arena;
};

SXT_MUST_USE struct sxt_error *sxt_host_names_init(struct sxt_host_names *host_names,
                                                   const struct sxt_set *set);
SXT_DEFINE_AUTO_MEMBER(sxt_host_names, arena, sxt_arena_deinit)
// A NULL name gives SXT_NONE.
SXT_MUST_USE struct sxt_error *sxt_host_names_find(const struct sxt_host_names *host_names, const char *name,
                                                   uint32_t *ret);
SXT_MUST_USE struct sxt_error *sxt_find_host(const struct sxt_set *set, const char *name, uint32_t *ret);

enum sxt_basis_kind { SXT_BASIS_PACKETS, SXT_BASIS_EVENTS, SXT_BASIS_FILE };

// What a solution went by.
struct sxt_sync_basis {
    uint64_t kind; // enum sxt_basis_kind
    uint64_t messages, inverted;
    uint64_t reused; // Events left out for their key.
    uint64_t key;    // The columns of a key that was guessed, as the whole trace bore it out.
};

// Initialises `evidence`, and fills it with packets or with what the options name. Leaves `inverted` at 0.
SXT_MUST_USE struct sxt_error *sxt_clocks_gather(const struct sxt_set *set,
                                                 const struct sxt_clock_options *options,
                                                 struct sxt_evidence *evidence, struct sxt_sync_basis *ret);

// Warns of hosts that are not on the reference's clock, or are on it with no guarantee.
SXT_MUST_USE struct sxt_error *sxt_clocks_tell(const struct sxt_solution *solution,
                                               const struct sxt_host_names *host_names,
                                               const struct sxt_sync_basis *basis,
                                               struct sxt_monitor *monitor);
