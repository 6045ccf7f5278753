// memory_tables.h: what processes held: in all, over time, and what they never freed.
#pragma once

#include "program/usage.h"

extern const struct sxt_table sxt_memory_heaps_table, sxt_memory_unfreed_table, sxt_memory_timeline_table,
    sxt_memory_pages_table, sxt_memory_page_timeline_table;

struct sxt_usage_answer {
    const struct sxt_query *query;
    uint64_t top; // As --top gives it.
    struct sxt_usage *usage;
};

SXT_MUST_USE struct sxt_error *sxt_report_memory_accounts(const struct sxt_usage_answer *answer,
                                                          const struct sxt_table *table);
SXT_MUST_USE struct sxt_error *sxt_report_memory_timeline(const struct sxt_usage_answer *answer,
                                                          const struct sxt_table *table);
SXT_MUST_USE struct sxt_error *sxt_report_memory_unfreed(const struct sxt_usage_answer *answer,
                                                         struct sxt_allocators *allocators);
