// status.h: what a page must know to show times.
#pragma once

#include "trace/set.h"

bool sxt_counts_from_1970(const struct sxt_set *set);
