// info.h: the tables of `info`. `counts` are by class index, and NULL when the
// events were not read.
#pragma once

#include "query/needs.h"
#include "query/query.h"

extern const struct sxt_table sxt_info_traces_table, sxt_info_events_table, sxt_info_losses_table,
    sxt_info_damage_table, sxt_info_analyses_table;

SXT_MUST_USE struct sxt_error *sxt_info_headline(const struct sxt_query *query, const uint64_t *counts);
SXT_MUST_USE struct sxt_error *sxt_info_traces(const struct sxt_query *query, const uint64_t *counts);
SXT_MUST_USE struct sxt_error *sxt_info_events(const struct sxt_query *query, const uint64_t *counts);
SXT_MUST_USE struct sxt_error *sxt_info_losses(const struct sxt_query *query);
SXT_MUST_USE struct sxt_error *sxt_info_damage(const struct sxt_query *query);

struct sxt_info_command {
    const char *name;
    sxt_missing_fn *missing; // Or NULL.
    bool records;
};

SXT_MUST_USE struct sxt_error *sxt_info_analyses(const struct sxt_query *query,
                                                 const struct sxt_info_command *commands, size_t count);
