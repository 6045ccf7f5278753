// info.h: the tables of `info` that have files of their own. `counts` are by class index, and NULL when the
// events were not read.
#pragma once

#include "analysis/analysis.h"

extern const struct sxt_table sxt_info_events_table, sxt_info_losses_table, sxt_info_damage_table,
    sxt_info_analyses_table;

SXT_MUST_USE struct sxt_error *sxt_info_events(const struct sxt_query *query, const uint64_t *counts);
SXT_MUST_USE struct sxt_error *sxt_info_losses(const struct sxt_query *query);
SXT_MUST_USE struct sxt_error *sxt_info_damage(const struct sxt_query *query);
SXT_MUST_USE struct sxt_error *sxt_info_analyses(const struct sxt_query *query);
