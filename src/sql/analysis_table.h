// analysis_table.h: each table of each analysis that only reads, as a table-valued function. Its options are
// hidden columns after its own. `states` and `edges` are two of these, which also follow conditions.
#pragma once

#include "sql/database.h"

// The columns whose conditions can choose what the analysis reads; -1 for none.
struct sxt_pushed_columns {
    int attribute, start, end;
};

struct sxt_analysis_table {
    struct sxt_sql_table base;
    const struct sxt_analysis *analysis;
    const struct sxt_table *table;
    const struct sxt_option **options;
    int column_count, option_count;
    struct sxt_pushed_columns pushed;
    uint64_t compared, statement; // A bit for each option that has a condition in that statement.
};

extern const sqlite3_module sxt_analysis_module;
