// partners.h: arranges a set as the relations of its traces say, and tells the user what was decided.
#pragma once

#include "trace/relations.h"

// The traces and streams that stay are numbered again, in `relations` too. Their classes are not.
SXT_MUST_USE struct sxt_error *sxt_leave_out_repeats(struct sxt_set *set, struct sxt_relation *relations);

// Assigns the hosts again.
SXT_MUST_USE struct sxt_error *sxt_join_partners(struct sxt_set *set, const struct sxt_relation *relations);
