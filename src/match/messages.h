// messages.h: any pair of the user's own events, as evidence of how the hosts' clocks relate.
// Ends are sorted by key on disk, so times play no part and memory is bounded however far apart the clocks
// are. Without times, nothing says which use of a key an end belongs to: a key that is sent twice, or
// received twice on one host, is counted and left out.
#pragma once

#include "match/match.h"
#include "sync/evidence.h"

// Adds routes, messages and tallies to an initialised evidence. One send may be received on several hosts.
// `reused` is the number of ends that were left out for their key. Collective.
SXT_MUST_USE struct sxt_error *sxt_message_evidence(const struct sxt_matcher *matcher,
                                                    struct sxt_evidence *evidence, uint64_t *reused);
