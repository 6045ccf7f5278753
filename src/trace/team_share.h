// team_share.h: how a team divides a set. Each host has one owner, which alone opens its stream files. The
// other peers get a summary: its traces have their classes, span and streams, but the streams have no chunks,
// so reading them gives nothing. Choosing and sharing are collective.
#pragma once

#include "trace/set.h"

// A trace that has yet to be indexed.
struct sxt_trace_owner {
    const struct sxt_trace_class *cls;
    const char *path;
    uint64_t bytes;
    bool unseen;    // This peer lacks some of its folders.
    uint32_t owner; // The result.
};

// Assigns whole hosts, the largest first, each to the peer with the least so far among those that see all
// of it. These are in the order of the set's traces.
SXT_MUST_USE struct sxt_error *sxt_choose_owners(struct sxt_team *team, struct sxt_trace_owner *traces,
                                                 size_t count);

// The summary of a trace's streams.
void sxt_put_streams(struct sxt_text *out, const struct sxt_stream_list *streams);
SXT_MUST_USE struct sxt_error *sxt_get_streams(struct sxt_str packed, const struct sxt_trace_class *cls,
                                               struct sxt_stream_list *streams);

// The last step of opening: tells the others what only a trace's files can, its span and its key in the
// cache.
SXT_MUST_USE struct sxt_error *sxt_share_summaries(struct sxt_set *set);

// Gives every peer's log all the damage that any has met. Nothing may be reading the set.
SXT_MUST_USE struct sxt_error *sxt_share_damage(const struct sxt_set *set);
