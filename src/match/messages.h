// messages.h: any pair of the user's own events, as evidence of how the hosts' clocks relate.
// Ends are sorted by key on disk, so times play no part and memory is bounded however far apart the clocks
// are. Without times, nothing says which use of a key an end belongs to: a key that is sent twice, or
// received twice on one host, is counted and left out.
#pragma once

#include "match/infer.h"
#include "sync/evidence.h"

// Initialises `evidence`, and adds routes, messages and tallies. One send may be received on several hosts.
// A guessed key that the trace does not bear out is replaced: `key` gets the columns that were used.
// `reused` is the number of ends that were left out for their key. Collective.
SXT_MUST_USE struct sxt_error *sxt_message_evidence(const struct sxt_set *set,
                                                    const struct sxt_candidate *candidate,
                                                    struct sxt_evidence *evidence, unsigned *key,
                                                    uint64_t *reused);
