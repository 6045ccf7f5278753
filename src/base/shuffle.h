// shuffle.h: moves records between the peers of a team, in rounds of bounded size.
//
// Each peer puts its records in order of their turns, and each gets those meant for it in that order, as if
// one process had read them all. A peer whose batch is full waits for a round. In a round, the peers agree on
// the earliest turn that any may still put, and send what is not after it.
//
// Putting and finishing are collective, though peers may put any number of records.
#pragma once

#include "base/ns.h"
#include "base/spool.h"
#include "base/team.h"

// A record's turn is its place in the merged order of streams (trace/cursor.h). Only one peer puts records of
// each stream.
struct sxt_turn {
    sxt_ns time;
    uint32_t stream;
};

// The record is borrowed for the call.
typedef struct sxt_error *sxt_deliver_fn(void *context, struct sxt_str record);

struct sxt_shuffle {
    sxt_deliver_fn *deliver;
    void *context;
    bool enough; // `deliver` sets it to end the shuffle early, and gets no more.
    bool closed; // Some peer has had enough, or all have finished: there is no point in putting more.

    struct sxt_post post;
    struct sxt_text batch;
    size_t *waiting; // Its bytes, by peer.
    size_t most_bytes, most_for_one;
    struct sxt_turn latest;
    struct sxt_shuffle_input *inputs;
};

// It needs a team.
SXT_MUST_USE struct sxt_error *sxt_shuffle_init(struct sxt_shuffle *shuffle, struct sxt_team *team,
                                                sxt_deliver_fn *deliver, void *context);
// A turn that steps back counts as the one before it, which is where a merge leaves such an event.
SXT_MUST_USE struct sxt_error *sxt_shuffle_put(struct sxt_shuffle *shuffle, uint32_t peer,
                                               struct sxt_turn turn, struct sxt_str record);
// Delivers the rest.
SXT_MUST_USE struct sxt_error *sxt_shuffle_finish(struct sxt_shuffle *shuffle);
void sxt_shuffle_deinit(struct sxt_shuffle *shuffle);

// Moves each record of a spool to the peer that its hash falls to, or to the leader if `hash` is NULL. They
// arrive in no order.
SXT_MUST_USE struct sxt_error *sxt_shuffle_spool(struct sxt_team *team, struct sxt_spool *spool,
                                                 uint64_t (*hash)(const void *record));
