// thread_tables.h: how each thread spent its time, or with --at what it was doing then.
#pragma once

#include "query/state_answer.h"

extern const struct sxt_table sxt_thread_totals_table, sxt_thread_instant_table;

// `arguments` is a struct sxt_state_args.
SXT_MUST_USE struct sxt_error *sxt_report_threads(struct sxt_query *query, const void *arguments);
