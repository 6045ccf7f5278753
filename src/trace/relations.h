// relations.h: what perf, ftrace and capture files have to do with the other traces of a set
// (docs/traces.md). They have no boot id, and many machines share a name, so it goes by what they hold.
#pragma once

#include "trace/set.h"

// Of one trace to the others, which it names by their indexes.
struct sxt_relation {
    uint32_t trace;
    uint32_t partner; // One of the same machine; or SXT_NONE.
    uint32_t repeats; // The one that has its events too, and is read in its place; or SXT_NONE.
    uint32_t is_copy; // Rather than another tracer's recording of the same time.
    sxt_ns shift;     // From a capture's clock to its partner's.
    struct sxt_capture_fit fit;
};

// The set's hosts are as its metadata has them, and no trace is shifted yet. Gives a relation for each trace,
// from malloc; or NULL if there is nothing to relate. Collective.
SXT_MUST_USE struct sxt_error *sxt_relate_traces(const struct sxt_set *set, struct sxt_relation **ret);
