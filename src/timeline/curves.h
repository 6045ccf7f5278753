// curves.h: the rows that are drawn as curves.
#pragma once

#include "timeline/timeline.h"

// The two are not both finite where nothing is known.
typedef void sxt_point_fn(void *context, double least, double greatest);

// Visits each pixel; none if there is no such row.
SXT_MUST_USE struct sxt_error *sxt_visit_curve(struct sxt_timeline *timeline, struct sxt_row row,
                                               struct sxt_viewport viewport, sxt_point_fn *visit,
                                               void *context);
