// Runs a statement, and passes its rows to a sink.
#include <ctype.h>

#include "base/digits.h"
#include "sql/shortcut.h"

struct result {
    sqlite3_stmt *statement;
    struct sxt_table table;
    struct sxt_column *columns;
    struct sxt_value *cells;
    int count;
    struct sxt_sql_shortcut shortcut;
    struct sxt_sql_names names;
    struct sxt_arena scratch; // For one row.
};

static void result_cleanup(struct result *result)
{
    sqlite3_finalize(result->statement);
    free(result->shortcut.columns.items);
    sxt_sql_names_deinit(&result->names);
    sxt_arena_deinit(&result->scratch);
}

bool sxt_sql_is_blank(const char *text)
{
    while (*(text += strspn(text, " \t\r\n\f;"))) {
        bool is_line = strncmp(text, "--", 2) == 0;
        if (!is_line && strncmp(text, "/*", 2) != 0)
            return false;
        const char *closer = is_line ? "\n" : "*/", *end = strstr(text + 2, closer);
        if (!end)
            break;
        text = end + strlen(closer);
    }
    return true;
}

// A column that comes straight from a table keeps its meaning, so that people see a time as a time.
static enum sxt_column_type type_of(sqlite3_stmt *statement, int column)
{
    static const enum sxt_column_type kept[] = {SXT_COLUMN_TIME, SXT_COLUMN_DURATION, SXT_COLUMN_COUNT,
                                                SXT_COLUMN_BYTES};
    const char *declared = sqlite3_column_decltype(statement, column);
    for (size_t i = 0; declared && i < SXT_COUNT(kept); i++) {
        if (strcmp(declared, sxt_sql_type_name(kept[i])) == 0)
            return kept[i];
    }
    return SXT_COLUMN_ANY;
}

static struct sxt_error *name_columns(struct result *result)
{
    result->columns = SXT_TRY_NEW_ARRAY(&result->names.arena, struct sxt_column, (size_t)result->count + 1);
    result->cells = SXT_TRY_NEW_ARRAY(&result->names.arena, struct sxt_value, (size_t)result->count);
    for (int i = 0; i < result->count; i++) {
        const char *name = SXT_TRY_ALLOC(sqlite3_column_name(result->statement, i));
        SXT_TRY(sxt_sql_names_take(&result->names, name, "_", &result->columns[i].name));
        result->columns[i].type = type_of(result->statement, i);
    }
    result->table = (struct sxt_table){.name = "result", .title = "Result", .columns = result->columns};
    return NULL;
}

static struct sxt_error *read_cell(sqlite3_value *value, struct sxt_arena *scratch, struct sxt_value *ret)
{
    int type = sqlite3_value_type(value);
    // Member by member: a whole value that is built and then copied stalls the processor.
    if (type == SQLITE_INTEGER) {
        ret->kind = SXT_INT;
        ret->i = sqlite3_value_int64(value);
        return NULL;
    }
    if (type == SQLITE_FLOAT || type == SQLITE_NULL) {
        ret->kind = type == SQLITE_FLOAT ? SXT_FLOAT : SXT_NULL;
        ret->f = sqlite3_value_double(value);
        return NULL;
    }
    // Asking for text would copy it, to add a terminator.
    const uint8_t *bytes = sqlite3_value_blob(value);
    size_t length = (size_t)sqlite3_value_bytes(value);
    if (length && !bytes)
        return sxt_no_memory();
    ret->kind = SXT_STRING;
    ret->s.data = length ? (const char *)bytes : "";
    ret->s.length = length;
    if (type == SQLITE_TEXT)
        return NULL;
    char *digits = SXT_TRY_ALLOC(sxt_arena_alloc(scratch, length + 1, 2));
    for (size_t i = 0; i < length; i++)
        sxt_put_hex_byte(digits + 2 * i, bytes[i]);
    *ret = sxt_bytes(digits, 2 * length);
    return NULL;
}

// `status` is that of the first step.
static struct sxt_error *pass_rows(struct sxt_sql *sql, struct result *result, int status,
                                   struct sxt_report *report)
{
    if (!result->shortcut.taken)
        SXT_TRY(sxt_report_begin(report, &result->table, NULL, 0));
    for (; status == SQLITE_ROW; status = sqlite3_step(result->statement)) {
        sxt_arena_reset(&result->scratch);
        for (int i = 0; i < result->count; i++)
            SXT_TRY(
                read_cell(sqlite3_column_value(result->statement, i), &result->scratch, &result->cells[i]));
        SXT_TRY(sxt_report_row(report, result->cells));
    }
    return status == SQLITE_DONE ? sxt_thread_lookup_failure(sql->query->set) : sxt_sql_error(sql, status);
}

static struct sxt_error *answer(struct sxt_sql *sql, struct result *result, struct sxt_sink *sink)
{
    SXT_TRY(name_columns(result));
    const struct sxt_table *const tables[] = {&result->table, NULL};
    SXT_AUTO(sxt_report) struct sxt_report *report = NULL;
    SXT_TRY(sxt_report_create(sink, tables, &result->table, &report));
    struct sxt_span span = SXT_EMPTY_SPAN;
    if (sxt_report_shows_times(report))
        SXT_TRY(sxt_set_span(sql->query->set, &span));
    sxt_report_set_trace_span(report, span);

    struct sxt_sql_shortcut *shortcut = &result->shortcut;
    *shortcut = (struct sxt_sql_shortcut){.report = report, .table = &result->table, .cells = result->cells};
    SXT_TRY(sxt_sql_find_shortcut(sql, result->statement, shortcut));
    sql->shortcut = shortcut->columns.count ? shortcut : NULL;
    int status = sqlite3_step(result->statement);
    sql->shortcut = NULL;
    if (status != SQLITE_ROW && status != SQLITE_DONE && !shortcut->taken)
        return sxt_sql_error(sql, status);
    return sxt_report_finish(report, pass_rows(sql, result, status, report));
}

static bool has_word(const char *text, const char *word)
{
    for (const char *at = text; (at = strcasestr(at, word)); at++) {
        if ((at == text || !isalpha((unsigned char)at[-1])) && !isalpha((unsigned char)at[strlen(word)]))
            return true;
    }
    return false;
}

struct sxt_error *sxt_sql_run(struct sxt_sql *sql, const char **text, struct sxt_sink *sink)
{
    SXT_AUTO(result) struct result result = {0};
    sql->statements++;
    sql->keywords = sql->stored_keywords | (has_word(*text, "or") ? SXT_SQL_OR : 0) |
                    (has_word(*text, "collate") ? SXT_SQL_COLLATE : 0);
    SXT_TRY(sxt_sql_error(sql, sqlite3_prepare_v2(sql->db, *text, -1, &result.statement, text)));
    if (!result.statement)
        return NULL;
    if (sql->mode == SXT_SQL_READ_ONLY && !sqlite3_stmt_readonly(result.statement))
        return sxt_fail(SXT_E_USAGE, "only SELECT can be used here");
    if (!sqlite3_stmt_readonly(result.statement)) {
        sql->stored_keywords = sql->keywords;
        sql->has_written = true;
    }
    result.count = sqlite3_column_count(result.statement);
    if (result.count)
        return answer(sql, &result, sink);
    int status = SQLITE_ROW;
    while (status == SQLITE_ROW)
        status = sqlite3_step(result.statement);
    return status == SQLITE_DONE ? NULL : sxt_sql_error(sql, status);
}
