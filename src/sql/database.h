// database.h: what the virtual tables share. Each table is registered by name only; SQLite asks for its
// columns when a statement first names it.
#pragma once

#include <sqlite3.h>

#include "base/intern.h"
#include "sql/sql.h"

// Names that SQLite can tell apart, which it does without regard to ASCII case. Zeroed is empty.
struct sxt_sql_names {
    struct sxt_interner folded;
    struct sxt_arena arena;
};

// Takes `wanted`, with `prefix` before it as often as is needed. *ret lives as long as `names`.
SXT_MUST_USE struct sxt_error *sxt_sql_names_take(struct sxt_sql_names *names, const char *wanted,
                                                  const char *prefix, const char **ret);
void sxt_sql_names_deinit(struct sxt_sql_names *names);

// The columns of a CREATE TABLE, as they are gathered. Zeroed is empty.
struct sxt_sql_schema {
    struct sxt_text text;
    struct sxt_sql_names names;
};

// A name that is taken gets `_` in front.
SXT_MUST_USE struct sxt_error *sxt_sql_schema_add(struct sxt_sql_schema *schema, const char *name,
                                                  const char *type);
void sxt_sql_schema_deinit(struct sxt_sql_schema *schema);
SXT_DEFINE_AUTO_VALUE(sxt_sql_schema)

// The first member of each kind of table. It lives in the database's arena.
struct sxt_sql_table {
    struct sxt_sql *sql;
    const char *name;
    struct sxt_error *(*describe)(struct sxt_sql_table *table, struct sxt_sql_schema *schema);
};

// SQLite does not tell a table the collation of an IN, or that a condition is one side of an OR. So the
// tables plan with more care when the text has these words. A word that is no keyword there only costs speed.
enum sxt_sql_keyword { SXT_SQL_OR = 1, SXT_SQL_COLLATE = 2 };

struct sxt_sql {
    sqlite3 *db;
    const struct sxt_query *query;
    enum sxt_sql_mode mode;
    SXT_ARRAY(struct sxt_sql_table *) tables;
    struct sxt_sql_names names;
    struct sxt_expr *tid;                                             // Made when first asked for.
    enum { SXT_ORDER_UNCHECKED, SXT_IN_ORDER, SXT_STEPS_BACK } order; // Of the events' times, as merged.
    struct sxt_sql_shortcut *shortcut;                                // The running statement's; or NULL.
    unsigned keywords, stored_keywords; // Of this statement, and of those that may have made a view.
    bool has_written;                   // Some statement may have changed the database.
    uint64_t statements;                // How many have begun.
    struct sxt_error *failure;          // Why a table stopped the running statement.
    struct sxt_arena arena;
};

// A name that is taken gets `event:` in front.
SXT_MUST_USE struct sxt_error *sxt_sql_add_table(struct sxt_sql *sql, struct sxt_sql_table *table,
                                                 const sqlite3_module *module);
SXT_MUST_USE struct sxt_error *sxt_sql_add_events(struct sxt_sql *sql);
SXT_MUST_USE struct sxt_error *sxt_sql_add_analyses(struct sxt_sql *sql);

// Every module's xConnect and xDisconnect.
int sxt_sql_connect(sqlite3 *db, void *table, int count, const char *const *arguments, sqlite3_vtab **ret,
                    char **message);
int sxt_sql_disconnect(sqlite3_vtab *vtab);

struct sxt_sql_vtab {
    sqlite3_vtab base;
    struct sxt_sql_table *table;
};

static inline void *sxt_sql_table_of(sqlite3_vtab *vtab)
{
    return ((struct sxt_sql_vtab *)vtab)->table;
}

// The status for SQLite. Takes `err`, which may be NULL, and keeps it whole for the statement's caller.
int sxt_sql_status(struct sxt_sql *sql, struct sxt_error *err);
// The error behind a status of SQLite's; NULL for SQLITE_OK.
SXT_MUST_USE struct sxt_error *sxt_sql_error(struct sxt_sql *sql, int status);

// A declared type that has the right affinity, and from which the column's type can be told again.
const char *sxt_sql_type_name(enum sxt_column_type type);
void sxt_sql_give(sqlite3_context *context, const struct sxt_value *value);

// A condition that xBestIndex passes on to xFilter. SQLite carries a plan only as a string.
struct sxt_sql_condition {
    int column, op;
};

enum { SXT_SQL_EQ_ANY = 0 }; // An `op`: IN, with all of its values at once.

// Asks for the value of constraint `index` as xFilter's next argument. False if memory ran out.
bool sxt_sql_plan_add(sqlite3_index_info *info, int index, int op);
struct sxt_sql_condition sxt_sql_plan_next(const char **plan);

// Whether constraint `index` is one that sxt_sql_narrow follows, and whether it is a bytewise `=` or IN.
bool sxt_sql_is_range(const sqlite3_index_info *info, int index);
bool sxt_sql_is_bytewise(const struct sxt_sql *sql, sqlite3_index_info *info, int index);
// Leaves in `span` at least the times for which `TIME op value` holds.
void sxt_sql_narrow(struct sxt_span *span, int op, sqlite3_value *value);

// A row's id, from the bytes that set it apart from all others. SQLite tells rows apart by it when it reads a
// table twice, for an OR or a RIGHT JOIN, so it must not depend on the conditions.
sqlite3_int64 sxt_sql_rowid(const void *bytes, size_t length);

// A module, from the functions of these names in its file.
#define SXT_SQL_MODULE                                                                                       \
    {                                                                                                        \
        .xConnect = sxt_sql_connect, .xDisconnect = sxt_sql_disconnect, .xBestIndex = plan,                  \
        .xOpen = open_cursor, .xClose = close_cursor, .xFilter = start, .xNext = next, .xEof = has_ended,    \
        .xColumn = give_column, .xRowid = give_rowid                                                         \
    }
