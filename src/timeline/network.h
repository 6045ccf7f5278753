// network.h: the packets as a history, on the set's clock. `packets/HOST/N` and `unmatched/HOST/N` hold, for
// the nanosecond of each, the number of its label in the graph of packets.
#pragma once

#include "timeline/scratch.h"

#define SXT_ATTR_PACKETS "packets"
#define SXT_ATTR_UNMATCHED "unmatched"

extern const struct sxt_cached_result sxt_network_result; // A struct sxt_scratch.
