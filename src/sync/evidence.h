// evidence.h: what is known of how some clocks relate: all that reading and matching hand to the fit.
// Hosts are numbers from 0, and every time is on the own clock of the host where it was taken. Records are in
// no order. In a team, each peer holds some of the records and all of the rest.
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/map.h"
#include "base/ns.h"
#include "base/spool.h"
#include "base/team.h"

// One direction between two addresses, of different hosts.
struct sxt_route_ends {
    uint32_t from, to;
    const char *from_address, *to_address; // NULL for messages that are not packets.
};

// It was truly received no earlier than it was sent.
struct sxt_message {
    sxt_ns sent, received;
    uint32_t route;
};

// A message along `route`, and its answer back.
struct sxt_clock_exchange {
    sxt_ns sent, received, answered, answer_received;
    uint32_t route;
};

// Receptions of one broadcast share a number, and are next to each other.
struct sxt_reception {
    uint64_t broadcast;
    sxt_ns time;
    uint32_t host;
};

// A figure of the matching, such as "TCP segments sent".
struct sxt_tally {
    const char *what;
    uint64_t count;
};

struct sxt_evidence {
    uint32_t host_count;
    struct sxt_team *team;   // Or NULL.
    struct sxt_span *traced; // By host: when it was traced, or empty to go by its messages.
    SXT_ARRAY(struct sxt_route_ends) routes;
    struct sxt_spool messages, exchanges, receptions;
    SXT_ARRAY(struct sxt_tally) tallies;
    struct sxt_arena arena;
};

SXT_MUST_USE struct sxt_error *sxt_evidence_init(struct sxt_evidence *evidence, uint32_t host_count);
void sxt_evidence_deinit(struct sxt_evidence *evidence);
SXT_DEFINE_AUTO_VALUE(sxt_evidence)

// Collective. Makes each peer's evidence a part of one whole, by giving all the same routes. Solving and
// judging it are collective from then on.
SXT_MUST_USE struct sxt_error *sxt_evidence_join(struct sxt_evidence *evidence, struct sxt_team *team);

// The route without addresses between two hosts, which is added if `known` lacks it.
SXT_MUST_USE static inline struct sxt_error *sxt_evidence_route(struct sxt_evidence *evidence,
                                                                struct sxt_map *known, uint32_t from,
                                                                uint32_t to, uint32_t *ret)
{
    uint64_t key = (uint64_t)from << 32 | to;
    if (SXT_LIKELY((*ret = sxt_map_get(known, key)) != SXT_NONE))
        return NULL;
    *ret = (uint32_t)evidence->routes.count;
    SXT_TRY(SXT_PUSH(&evidence->routes, (struct sxt_route_ends){.from = from, .to = to}));
    return sxt_map_put(known, key, *ret);
}
