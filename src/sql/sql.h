// sql.h: SQL over a trace set (docs/sql.md). The tables are SQLite's virtual ones, so nothing is loaded
// first and rows flow to a sink as they are read. One thread at a time; cancel through the query's monitor.
#pragma once

#include "analysis/analysis.h"
#include "table/sink.h"

struct sxt_sql;

enum sxt_sql_mode {
    SXT_SQL_TRUSTED,   // All of SQLite, for the user's own command line.
    SXT_SQL_READ_ONLY, // Only SELECT, and no way to name a file.
};

// Every table shows what `query` selects. It is borrowed, and its report is not used.
SXT_MUST_USE struct sxt_error *sxt_sql_create(const struct sxt_query *query, enum sxt_sql_mode mode,
                                              struct sxt_sql **ret);
void sxt_sql_destroy(struct sxt_sql *sql);
SXT_DEFINE_AUTO(sxt_sql)

// Runs the first statement of *text, and moves *text past it. If it is one that gives rows, `sink` gets them
// as the table `result`, and is finished. A wrong statement is SXT_E_USAGE.
SXT_MUST_USE struct sxt_error *sxt_sql_run(struct sxt_sql *sql, const char **text, struct sxt_sink *sink);

// Whether it has nothing but blanks and comments.
bool sxt_sql_is_blank(const char *text);

// Appends the tables that match a GLOB pattern, one a line, made printable: their names, or with `define`
// their CREATE statements.
SXT_MUST_USE struct sxt_error *sxt_sql_list_tables(struct sxt_sql *sql, const char *pattern, bool define,
                                                   struct sxt_text *out);
