// threads.h: the thread in which a request started or ended. Finding it can be costly, so until a row is sure
// to be shown, the end itself stands in the thread's cell.
#pragma once

#include "match/pairer.h"

// The end must be of a host of this peer's.
SXT_MUST_USE struct sxt_error *sxt_thread_of_end(const struct sxt_set *set, const struct sxt_end *end,
                                                 struct sxt_value *ret);

// The cell borrows `copy`.
struct sxt_value sxt_end_as_cell(const struct sxt_end *end, struct sxt_end *copy);
// Replaces the end in each of the leader's cells with its thread. Collective.
SXT_MUST_USE struct sxt_error *sxt_threads_for_cells(const struct sxt_set *set,
                                                     struct sxt_value *const *cells, size_t count);
