// load.h: from folders to traces. Folders whose metadata has one UUID, as rotated chunks and snapshots do,
// become one trace, which is read with the fullest of their metadata.
#pragma once

#include "trace/find.h"
#include "trace/set.h"

// Fills in the set's traces and streams, in the order that ranks events of equal time.
SXT_MUST_USE struct sxt_error *sxt_load_traces(struct sxt_set *set, const struct sxt_folder_list *folders,
                                               struct sxt_clock_repair repair);
