// hosts.h: which traces come from the same machine.
// LTTng's clock has the machine's boot id as its UUID, and that holds in a container too, whose `hostname` is
// its own. Other traces have only their `hostname` to go by.
#pragma once

#include "trace/set.h"

// Fills in the set's hosts, and the host of each trace and stream.
SXT_MUST_USE struct sxt_error *sxt_assign_hosts(struct sxt_set *set);

// Numbers hosts in order of first appearance, from the metadata alone. `index` is the trace's in its set.
SXT_MUST_USE struct sxt_error *sxt_host_number(struct sxt_interner *identities,
                                               const struct sxt_trace_class *trace, uint32_t index,
                                               uint32_t *ret);
