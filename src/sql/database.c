// The database: opening it, guarding it, its errors and its list of tables.
#include "sql/database.h"

#include "base/escape.h"
#include "base/names.h"

enum { STEPS_BETWEEN_CHECKS = 10000, READ_ONLY_VALUE_BYTES = 16 << 20 };

int sxt_sql_status(struct sxt_sql *sql, struct sxt_error *err)
{
    if (!err)
        return SQLITE_OK;
    sxt_error_destroy(sql->failure);
    sql->failure = err;
    return SQLITE_ERROR;
}

static struct sxt_error *suggest_table(const struct sxt_sql *sql, const char *typed, struct sxt_error *err)
{
    struct sxt_suggestions near = {.typed = typed};
    for (size_t i = 0; i < sql->tables.count; i++)
        sxt_suggestions_offer(&near, sql->tables.items[i]->name);
    return sxt_error_suggest(err, &near, "");
}

struct sxt_error *sxt_sql_error(struct sxt_sql *sql, int status)
{
    static const char no_table[] =
        "no such table: "; // SQLite has no code for it, and gives the name nowhere else.
    if (status == SQLITE_OK)
        return NULL;
    if (sql->failure)
        return SXT_TAKE(sql->failure);
    int64_t most = sqlite3_hard_heap_limit64(-1);
    if (status == SQLITE_NOMEM && most)
        return sxt_error_hint(
            sxt_fail(SXT_E_LIMIT, "the query needs more than %d MiB of memory", (int)(most >> 20)),
            "`sextant sql` has no such limit");
    if (status == SQLITE_NOMEM)
        return sxt_no_memory();
    if (status == SQLITE_INTERRUPT)
        return sxt_fail(SXT_E_CANCELLED, "the query was cancelled");
    const char *message = sqlite3_errmsg(sql->db);
    if (status == SQLITE_AUTH)
        return sxt_fail(SXT_E_USAGE, "%s: only SELECT can be used here", message);
    bool is_io = status == SQLITE_IOERR || status == SQLITE_FULL || status == SQLITE_CANTOPEN;
    struct sxt_error *err = sxt_fail(is_io ? SXT_E_IO : SXT_E_USAGE, "%s", message);
    return strncmp(message, no_table, strlen(no_table)) == 0
               ? suggest_table(sql, message + strlen(no_table), err)
               : err;
}

static int allow_only_reading(void *context, int action, const char *first, const char *second,
                              const char *database, const char *view)
{
    (void)context, (void)database, (void)view;
    switch (action) {
    case SQLITE_SELECT:
    case SQLITE_READ:
    case SQLITE_RECURSIVE:
        return SQLITE_OK;
    case SQLITE_FUNCTION:
        return sqlite3_stricmp(second, "load_extension") && sqlite3_stricmp(second, "fts3_tokenizer")
                   ? SQLITE_OK
                   : SQLITE_DENY;
    case SQLITE_UPDATE: // Declaring a virtual table asks for this. SQLite itself keeps statements from it.
        return strcmp(first, "sqlite_master") == 0 ? SQLITE_OK : SQLITE_DENY;
    default:
        return SQLITE_DENY;
    }
}

static struct sxt_error *make_read_only(struct sxt_sql *sql)
{
    const char *kept[] = {"json_each", "json_tree", NULL};
    sqlite3_limit(sql->db, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_limit(sql->db, SQLITE_LIMIT_LENGTH, READ_ONLY_VALUE_BYTES);
    SXT_TRY(sxt_sql_error(sql, sqlite3_drop_modules(sql->db, kept)));
    SXT_TRY(sxt_sql_error(sql, sqlite3_db_config(sql->db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL)));
    SXT_TRY(sxt_sql_error(sql, sqlite3_enable_load_extension(sql->db, 0)));
    return sxt_sql_error(sql, sqlite3_set_authorizer(sql->db, allow_only_reading, NULL));
}

static int is_cancelled(void *monitor)
{
    return monitor && ((struct sxt_monitor *)monitor)->cancelled;
}

struct sxt_error *sxt_sql_create(const struct sxt_query *query, enum sxt_sql_mode mode, struct sxt_sql **ret)
{
    static const char *const reserved[] = {"json_each",     "json_tree",          "sqlite_master",
                                           "sqlite_schema", "sqlite_temp_master", "sqlite_temp_schema"};
    SXT_AUTO(sxt_sql) struct sxt_sql *sql = SXT_TRY_ALLOC(calloc(1, sizeof(*sql)));
    sql->query = query;
    sql->mode = mode;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    SXT_TRY(sxt_sql_error(sql, sqlite3_open_v2(":memory:", &sql->db, flags, NULL)));
    // Otherwise a mistyped name in double quotes would silently be a string.
    SXT_TRY(sxt_sql_error(sql, sqlite3_db_config(sql->db, SQLITE_DBCONFIG_DQS_DML, 0, NULL)));
    sqlite3_progress_handler(sql->db, STEPS_BETWEEN_CHECKS, is_cancelled, query->monitor);
    if (mode == SXT_SQL_READ_ONLY)
        SXT_TRY(make_read_only(sql));
    for (size_t i = 0; i < SXT_COUNT(reserved); i++)
        SXT_TRY(sxt_sql_names_take(&sql->names, reserved[i], "_", &(const char *){NULL}));
    SXT_TRY(sxt_sql_add_analyses(sql));
    SXT_TRY(sxt_sql_add_events(sql));
    *ret = SXT_TAKE(sql);
    return NULL;
}

void sxt_sql_destroy(struct sxt_sql *sql)
{
    if (!sql)
        return;
    sqlite3_close(sql->db);
    free(sql->tables.items);
    sxt_sql_names_deinit(&sql->names);
    sxt_expr_destroy(sql->tid);
    sxt_error_destroy(sql->failure);
    sxt_arena_deinit(&sql->arena);
    free(sql);
}

static struct sxt_error *add_definition(struct sxt_sql_table *table, struct sxt_text *out)
{
    SXT_AUTO(sxt_sql_schema) struct sxt_sql_schema schema = {0};
    SXT_TRY(table->describe(table, &schema));
    char *line = SXT_TRY_ALLOC(
        sqlite3_mprintf("CREATE TABLE \"%w\"(%s);", table->name, sxt_text_string(&schema.text)));
    sxt_printable(out, sxt_str(line));
    sqlite3_free(line);
    return NULL;
}

// Those that the user's own statements made.
static struct sxt_error *list_created(struct sxt_sql *sql, const char *pattern, bool define,
                                      struct sxt_text *out)
{
    static const char text[] =
        "select name, replace(sql, char(10), ' ') || ';' from (select * from sqlite_schema union all "
        "select * from sqlite_temp_schema) where type in ('table', 'view') and (name = ?1 or name glob ?1)";
    sqlite3_stmt *statement;
    SXT_TRY(sxt_sql_error(sql, sqlite3_prepare_v2(sql->db, text, -1, &statement, NULL)));
    sqlite3_bind_text(statement, 1, pattern, -1, SQLITE_STATIC);
    while (sqlite3_step(statement) == SQLITE_ROW) {
        const char *line = (const char *)sqlite3_column_text(statement, define);
        sxt_printable(out, sxt_str(line ? line : ""));
        sxt_text_char(out, '\n');
    }
    return sxt_sql_error(sql, sqlite3_finalize(statement));
}

struct sxt_error *sxt_sql_list_tables(struct sxt_sql *sql, const char *pattern, bool define,
                                      struct sxt_text *out)
{
    size_t before = out->length;
    for (size_t i = 0; i < sql->tables.count; i++) {
        struct sxt_sql_table *table = sql->tables.items[i];
        if (strcmp(pattern, table->name) != 0 && sqlite3_strglob(pattern, table->name) != 0)
            continue;
        if (define)
            SXT_TRY(add_definition(table, out));
        else
            sxt_printable(out, sxt_str(table->name));
        sxt_text_char(out, '\n');
    }
    SXT_TRY(list_created(sql, pattern, define, out));
    SXT_TRY(sxt_text_error(out));
    return out->length > before
               ? NULL
               : suggest_table(sql, pattern, sxt_fail(SXT_E_NOT_FOUND, "no table matches '%s'", pattern));
}
