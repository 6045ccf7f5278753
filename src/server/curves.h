// curves.h: the rows that are drawn as curves.
#pragma once

#include "server/timeline.h"

// Appends `[least, greatest]` or null for each pixel; nothing if there is no such row.
SXT_MUST_USE struct sxt_error *sxt_put_curve(struct sxt_call *call, struct sxt_row row,
                                             struct sxt_viewport viewport);
