// What every kind of virtual table needs: names, declarations, values and plans.
#include <ctype.h>
#include <xxhash.h>

#include "sql/database.h"

struct sxt_error *sxt_sql_names_take(struct sxt_sql_names *names, const char *wanted, const char *prefix,
                                     const char **ret)
{
    for (*ret = sxt_arena_string(&names->arena, wanted);;
         *ret = sxt_arena_printf(&names->arena, "%s%s", prefix, *ret)) {
        SXT_AUTO_FREE char *folded = SXT_TRY_ALLOC(*ret ? strdup(*ret) : NULL);
        for (char *c = folded; *c; c++)
            *c = (char)(isascii(*c) ? tolower(*c) : *c);
        size_t known = names->folded.strings.count;
        SXT_TRY(sxt_intern(&names->folded, sxt_str(folded), NULL));
        if (names->folded.strings.count > known)
            return NULL;
    }
}

void sxt_sql_names_deinit(struct sxt_sql_names *names)
{
    sxt_interner_deinit(&names->folded);
    sxt_arena_deinit(&names->arena);
}

struct sxt_error *sxt_sql_schema_add(struct sxt_sql_schema *schema, const char *name, const char *type)
{
    SXT_TRY(sxt_sql_names_take(&schema->names, name, "_", &name));
    char *column = SXT_TRY_ALLOC(
        sqlite3_mprintf("%s\"%w\"%s%s", schema->text.length ? ", " : "", name, *type ? " " : "", type));
    sxt_text_add(&schema->text, column);
    sqlite3_free(column);
    return sxt_text_error(&schema->text);
}

void sxt_sql_schema_deinit(struct sxt_sql_schema *schema)
{
    sxt_text_deinit(&schema->text);
    sxt_sql_names_deinit(&schema->names);
}

struct sxt_error *sxt_sql_add_table(struct sxt_sql *sql, struct sxt_sql_table *table,
                                    const sqlite3_module *module)
{
    table->sql = sql;
    SXT_TRY(sxt_sql_names_take(&sql->names, table->name, "event:", &table->name));
    SXT_TRY(SXT_PUSH(&sql->tables, table));
    return sxt_sql_error(sql, sqlite3_create_module(sql->db, table->name, module, table));
}

static struct sxt_error *declare(struct sxt_sql_table *table, sqlite3_vtab **ret)
{
    SXT_AUTO(sxt_sql_schema) struct sxt_sql_schema schema = {0};
    SXT_AUTO(sxt_text) struct sxt_text statement = {0};
    SXT_TRY(table->describe(table, &schema));
    sxt_text_printf(&statement, "CREATE TABLE x(%s)", sxt_text_string(&schema.text));
    SXT_TRY(sxt_sql_error(table->sql, sqlite3_declare_vtab(table->sql->db, SXT_TRY_STRING(&statement))));
    struct sxt_sql_vtab *vtab = SXT_TRY_ALLOC(calloc(1, sizeof(*vtab)));
    vtab->table = table;
    *ret = &vtab->base;
    return NULL;
}

int sxt_sql_connect(sqlite3 *db, void *table, int count, const char *const *arguments, sqlite3_vtab **ret,
                    char **message)
{
    (void)db, (void)count, (void)arguments, (void)message;
    return sxt_sql_status(((struct sxt_sql_table *)table)->sql, declare(table, ret));
}

int sxt_sql_disconnect(sqlite3_vtab *vtab)
{
    free(vtab);
    return SQLITE_OK;
}

const char *sxt_sql_type_name(enum sxt_column_type type)
{
    static const char *const names[] = {
        [SXT_COLUMN_TEXT] = "TEXT",
        [SXT_COLUMN_ID] = "INTEGER",
        [SXT_COLUMN_COUNT] = "INTEGER COUNT",
        [SXT_COLUMN_BYTES] = "INTEGER BYTES",
        [SXT_COLUMN_REAL] = "REAL",
        [SXT_COLUMN_BOOL] = "INTEGER",
        [SXT_COLUMN_TIME] = "INTEGER TIME",
        [SXT_COLUMN_DURATION] = "INTEGER DURATION",
        [SXT_COLUMN_ANY] = "",
        [SXT_COLUMN_KEYS] = "TEXT",
    };
    return names[type];
}

void sxt_sql_give(sqlite3_context *context, const struct sxt_value *value)
{
    if (value->kind == SXT_STRING)
        sqlite3_result_text64(context, value->s.length ? value->s.data : "", value->s.length,
                              SQLITE_TRANSIENT, // NOLINT(performance-no-int-to-ptr)
                              SQLITE_UTF8);
    else if (value->kind == SXT_FLOAT)
        sqlite3_result_double(context, value->f);
    else if (value->kind == SXT_NULL)
        sqlite3_result_null(context);
    else // An unsigned value keeps its 64 bits.
        sqlite3_result_int64(context, value->i);
}

bool sxt_sql_plan_add(sqlite3_index_info *info, int index, int op)
{
    int last = 0;
    for (int i = 0; i < info->nConstraint; i++)
        last = SXT_MAX(last, info->aConstraintUsage[i].argvIndex);
    info->aConstraintUsage[index].argvIndex = last + 1;
    info->idxStr = sqlite3_mprintf("%z%d:%d ", info->idxStr, info->aConstraint[index].iColumn, op);
    info->needToFreeIdxStr = true;
    return info->idxStr;
}

struct sxt_sql_condition sxt_sql_plan_next(const char **plan)
{
    char *rest;
    int column = (int)strtol(*plan, &rest, 10);
    int op = (int)strtol(rest + 1, &rest, 10);
    *plan = rest;
    return (struct sxt_sql_condition){column, op};
}

static bool bounds_below(int op)
{
    return op == SQLITE_INDEX_CONSTRAINT_EQ || op == SQLITE_INDEX_CONSTRAINT_GT ||
           op == SQLITE_INDEX_CONSTRAINT_GE;
}

static bool bounds_above(int op)
{
    return op == SQLITE_INDEX_CONSTRAINT_EQ || op == SQLITE_INDEX_CONSTRAINT_LT ||
           op == SQLITE_INDEX_CONSTRAINT_LE;
}

bool sxt_sql_is_range(const sqlite3_index_info *info, int index)
{
    return bounds_below(info->aConstraint[index].op) || bounds_above(info->aConstraint[index].op);
}

bool sxt_sql_is_bytewise(const struct sxt_sql *sql, sqlite3_index_info *info, int index)
{
    return info->aConstraint[index].op == SQLITE_INDEX_CONSTRAINT_EQ && !(sql->keywords & SXT_SQL_COLLATE) &&
           sqlite3_stricmp(sqlite3_vtab_collation(info, index), "BINARY") == 0;
}

void sxt_sql_narrow(struct sxt_span *span, int op, sqlite3_value *value)
{
    int type = sqlite3_value_type(value);
    if (type == SQLITE_NULL)
        *span = SXT_EMPTY_SPAN;
    if (type != SQLITE_INTEGER && type != SQLITE_FLOAT)
        return;
    // Rounding a real towards zero loses no whole number that lies within the bound.
    sxt_ns bound = sqlite3_value_int64(value);
    if (bounds_below(op))
        span->begin = SXT_MAX(span->begin, bound);
    if (bounds_above(op))
        span->end = SXT_MIN(span->end, bound);
}

sqlite3_int64 sxt_sql_rowid(const void *bytes, size_t length)
{
    return (sqlite3_int64)XXH3_64bits(bytes, length);
}
