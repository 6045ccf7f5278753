// team.h: several processes, the peers, that answer one question together (docs/mpi.md).
//
// Every peer runs the same analysis, on the hosts that it owns. The functions here are *collective*: all
// peers call them, in the same order, and from one thread at a time. Peer 0 leads: results meet there, and
// only its report is shown. A NULL team is a process on its own, for which they do nothing.
//
// A peer that fails simply returns its error. The others get SXT_E_CANCELLED from their next collective call.
#pragma once

#include "base/intern.h"
#include "base/pack.h"

enum sxt_reduction { SXT_SUM, SXT_LEAST };

// The program that has a network fills this in. The library uses it through the functions below.
struct sxt_team {
    uint32_t rank, size;
    const char *name; // Of this peer, for people.

    // Both arrays are by peer. What arrives replaces what `in` held.
    struct sxt_error *(*exchange)(struct sxt_team *team, const struct sxt_text *out, struct sxt_text *in);
    // The leader's bytes replace the others'.
    struct sxt_error *(*broadcast)(struct sxt_team *team, struct sxt_text *bytes);
    struct sxt_error *(*reduce)(struct sxt_team *team, enum sxt_reduction how, int64_t *values, size_t count);
};

enum { SXT_LEADER = 0 };

static inline bool sxt_team_leads(const struct sxt_team *team)
{
    return !team || team->rank == SXT_LEADER;
}

// The peer that a hash falls to. It goes by the high bits, and leaves the low ones to hash tables.
static inline uint32_t sxt_team_peer_for(const struct sxt_team *team, uint64_t hash)
{
    return (uint32_t)((hash >> 32) * team->size >> 32);
}

// Each count becomes the sum of all peers'.
SXT_MUST_USE struct sxt_error *sxt_team_sum(struct sxt_team *team, uint64_t *counts, size_t count);
// The flag becomes true if it is for any peer.
SXT_MUST_USE struct sxt_error *sxt_team_any(struct sxt_team *team, bool *flag);
// The leader's bytes replace the others'.
SXT_MUST_USE struct sxt_error *sxt_team_broadcast(struct sxt_team *team, struct sxt_text *bytes);
// The bytes become those of all peers, one after another by rank.
SXT_MUST_USE struct sxt_error *sxt_team_gather_all(struct sxt_team *team, struct sxt_text *bytes);

// How one kind of partial result travels.
struct sxt_mergeable {
    struct sxt_error *(*pack)(void *state, struct sxt_text *out);
    struct sxt_error *(*absorb)(void *state, struct sxt_str packed); // Adds another peer's to it.
};

// Adds every peer's state to the leader's, along a tree. The others' is of no use afterwards.
SXT_MUST_USE struct sxt_error *sxt_team_merge(struct sxt_team *team, struct sxt_mergeable kind, void *state);
// Gives every peer the union. It is for sets, where absorbing what is there already changes nothing.
SXT_MUST_USE struct sxt_error *sxt_team_unite(struct sxt_team *team, struct sxt_mergeable kind, void *state);
// The same for a set of strings. Peers may number them differently.
SXT_MUST_USE struct sxt_error *sxt_team_unite_strings(struct sxt_team *team, struct sxt_interner *strings);

// An all-to-all exchange: a buffer to each peer, and one from each. Fill in `out`, exchange, and read `in`.
struct sxt_post {
    struct sxt_team *team;
    struct sxt_text *out, *in; // By peer.
};

// It needs a team.
SXT_MUST_USE struct sxt_error *sxt_post_init(struct sxt_post *post, struct sxt_team *team);
// Leaves `out` empty.
SXT_MUST_USE struct sxt_error *sxt_post_exchange(struct sxt_post *post);
void sxt_post_deinit(struct sxt_post *post);
SXT_DEFINE_AUTO_VALUE(sxt_post)
