// shortcut.h: a statement that only lists columns of one table, as an export does, gains nothing from passing
// each cell through SQLite. A table of events then gives its rows straight to the report, and none to SQLite.
#pragma once

#include "sql/database.h"

struct sxt_sql_shortcut {
    struct sxt_sql_table *source;
    SXT_ARRAY(int) columns; // The table's column for each of the result's.
    struct sxt_report *report;
    const struct sxt_table *table;
    struct sxt_value *cells;
    bool taken; // The table has begun the report.
};

// Fills in the first two members for `select COLUMNS from TABLE`. For all else it leaves `columns` empty.
SXT_MUST_USE struct sxt_error *sxt_sql_find_shortcut(const struct sxt_sql *sql, sqlite3_stmt *statement,
                                                     struct sxt_sql_shortcut *shortcut);
