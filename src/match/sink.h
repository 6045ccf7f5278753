// sink.h: what the caller of sxt_match provides: where the pairs go, and what else it wants to see.
#pragma once

#include "expr/expr.h"
#include "match/pairer.h"

struct sxt_match_sink {
    struct sxt_pair_sink pairs;
    // Optional. The one chance to look at an event: *tag comes back with its end.
    struct sxt_error *(*tag)(void *context, const struct sxt_event *event, struct sxt_expr_env *env,
                             uint32_t *tag);
    // Optional. Damage makes pairs doubtful, but is only found by reading. When some turns up, this tells the
    // sink to forget all, and pairing starts again. A sink that cannot forget costs a scan beforehand.
    void (*restart)(void *context);
    bool damage_is_known; // These events have all been read before, which spares that scan.
    // Optional, and collective. One comes before each pass, the other before what is still open is given out.
    struct sxt_error *(*begin)(void *context);
    struct sxt_error *(*before_open)(void *context);
    struct sxt_pairing_tally *tally; // Optional. Gets that of the whole team.

    // In a team, each peer's sink gets the pairs of some keys. With `at_leader`, or without `restart`, the
    // leader's gets them all, in the order that one process would give.
    bool at_leader;
    // Optional. An end that goes to another peer takes along what `depart` appends, if anything, for
    // `arrive`.
    struct sxt_error *(*depart)(void *context, const struct sxt_end *end, struct sxt_text *extra);
    struct sxt_error *(*arrive)(void *context, struct sxt_end *end, struct sxt_str extra);
};
