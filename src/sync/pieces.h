// pieces.h: outliers and piecewise-linear fits, for a link that no line fits. Marks come by rising x.
#pragma once

#include "sync/fitting.h"

// Moves the outliers from `marks`, which sxt_compare_marks has sorted, to `outliers`, in order, provided that
// they are rare and that a map which never falls then fits the rest.
SXT_MUST_USE struct sxt_error *sxt_set_aside(struct sxt_marks *marks, struct sxt_marks *outliers);

// A map of few pieces that never falls and respects every mark, but for rounding where they leave no room at
// all. It has no pieces if there is no such map.
SXT_MUST_USE struct sxt_error *sxt_fit_pieces(const struct sxt_marks *marks, struct sxt_arena *arena,
                                              struct sxt_transform *ret);
